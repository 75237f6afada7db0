/* What became of each upload, as the uploader noted it beside the dump. */
#include "store/listing/listing.h"

#include "base/macros.h"
#include "base/printable.h"

#include <jansson.h>

const char *listing_read_upload_note(struct arena *arena, const struct store_entry *entry)
{
    static const enum store_companion companions[] = {[STORE_PENDING] = COMPANION_RETRY,
                                                      [STORE_SENT] = COMPANION_SENT,
                                                      [STORE_REJECTED] = COMPANION_REJECTED};
    char bytes[8 * KIB];
    size_t size = listing_read_companion(entry, companions[entry->state], bytes, sizeof bytes);
    if (size == 0)
        return "";
    json_t *record = json_loadb(bytes, size, 0, NULL);
    const char *note = json_string_value(
        json_object_get(record, entry->state == STORE_SENT ? "server_id" : "reason"));
    note = printable_copy(arena, note ? note : "");
    json_decref(record);
    return note;
}
