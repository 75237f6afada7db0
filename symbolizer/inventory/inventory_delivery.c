/* What became of each upload, as the uploader noted it beside the dump. */
#include "symbolizer/inventory/inventory.h"

#include "base/file.h"
#include "base/macros.h"
#include "symbolizer/printable.h"

#include <jansson.h>

const char *inventory_read_delivery(struct arena *arena, const struct store_entry *entry)
{
    static const enum store_companion companions[] = {[STORE_PENDING] = COMPANION_RETRY,
                                                      [STORE_SENT] = COMPANION_SENT,
                                                      [STORE_REJECTED] = COMPANION_REJECTED};
    enum store_companion companion = companions[entry->state];
    char path[PATH_MAX], text[8 * KIB];
    if (!(entry->companions & 1U << companion) ||
        !store_companion_path(path, entry->path, companion) ||
        file_read_start(path, text, sizeof text) <= 0)
        return "";
    json_t *record = json_loads(text, 0, NULL);
    const char *note = json_string_value(
        json_object_get(record, entry->state == STORE_SENT ? "server_id" : "reason"));
    note = printable_copy(arena, note ? note : "");
    json_decref(record);
    return note;
}
