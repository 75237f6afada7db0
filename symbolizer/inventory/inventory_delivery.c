/* What became of each upload, as the uploader noted it beside the dump. */
#include "symbolizer/inventory/inventory.h"

#include "base/file.h"
#include "base/macros.h"
#include "symbolizer/printable.h"

#include <jansson.h>

static const char *read_note(struct arena *arena, const struct store_entry *entry)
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

bool inventory_read_deliveries(struct inventory *inventory, struct faultline_error *error)
{
    struct arena *arena = &inventory->listing.arena;
    for (size_t i = 0; i < inventory->count; i++)
        inventory->items[i].delivery = read_note(arena, inventory->items[i].entry);
    return !arena->exhausted || error_out_of_memory(error);
}
