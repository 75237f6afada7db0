#include "render/list.h"

#include "render/json/encode.h"
#include "render/times.h"

enum { DESCRIPTION_SIZE = 6, ITEM_SIZE_LIMIT = DESCRIPTION_SIZE + 8 };

static const char *or_null(const char *text)
{
    return text[0] ? text : NULL;
}

static void describe(struct encode_member members[DESCRIPTION_SIZE],
                     const struct headline *headline)
{
    members[0] = (struct encode_member){"product", headline->product};
    members[1] = (struct encode_member){"signal", or_null(headline->signal)};
    members[2] = (struct encode_member){"cause", or_null(headline->cause)};
    members[3] = (struct encode_member){"top_frame", or_null(headline->top_frame)};
    members[4] = (struct encode_member){"signature", or_null(headline->signature)};
    members[5] = (struct encode_member){"fingerprint", or_null(headline->fingerprint)};
}

static json_t *encode_call_paths(const struct listing_group *group)
{
    json_t *array = json_array();
    for (size_t i = 0; i < group->path_count; i++) {
        const struct listing_group *path = &group->paths[i];
        json_t *object = encode_put(json_object(), "call_path",
                                    encode_optional_text(path->items->headline.call_path));
        object = encode_put(object, "count", json_integer((json_int_t)path->count));
        array =
            encode_append(array, encode_put(object, "latest", encode_text(path->items->entry->id)));
    }
    return array;
}

static json_t *encode_group(const struct listing_group *group)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < group->count; i++)
        ids = encode_append(ids, encode_text(group->items[i].entry->id));
    json_t *object = encode_put(json_object(), "count", json_integer((json_int_t)group->count));
    struct encode_member members[DESCRIPTION_SIZE];
    describe(members, &group->items->headline);
    for (size_t i = 0; i < DESCRIPTION_SIZE; i++)
        object = encode_put(object, members[i].key, encode_text(members[i].text));
    object =
        encode_put(object, "first_seen", encode_time(group->items[group->count - 1].headline.time));
    object = encode_put(object, "last_seen", encode_time(group->items->headline.time));
    object = encode_put(object, "call_paths", encode_call_paths(group));
    return encode_put(object, "ids", ids);
}

static const char *encode_line(struct arena *arena, const struct listing_item *item)
{
    const struct store_entry *entry = item->entry;
    const struct headline *headline = &item->headline;
    const char *note = listing_read_upload_note(arena, entry);
    struct time_text date = times_format_date(headline->time);
    struct encode_member members[ITEM_SIZE_LIMIT], *next = members;
    *next++ = (struct encode_member){"id", entry->id};
    *next++ = (struct encode_member){"path", entry->path};
    *next++ = (struct encode_member){"state", store_state_name(entry->state)};
    if (note[0])
        *next++ = (struct encode_member){entry->state == STORE_SENT ? "server_id" : "reason", note};
    *next++ = (struct encode_member){"time", headline->time ? date.text : NULL};
    *next++ = (struct encode_member){"kind", headline->kind};
    *next++ = (struct encode_member){"version", or_null(headline->version)};
    *next++ = (struct encode_member){"call_path", or_null(headline->call_path)};
    describe(next, headline);
    return encode_flat_object(arena, members, (size_t)(next - members) + DESCRIPTION_SIZE);
}

void render_list_json(struct listing *listing, struct printer *printer)
{
    const char **lines = listing_format_items(listing, encode_line);
    if (!lines) {
        printer->exhausted = true;
        return;
    }
    fputc('[', printer->out);
    for (size_t i = 0; i < listing->count; i++) {
        fputs(i > 0 ? ",\n  " : "\n  ", printer->out);
        fputs(lines[i], printer->out);
    }
    fputs(listing->count > 0 ? "\n]\n" : "]\n", printer->out);
}

void render_groups_json(const struct listing_group *groups, size_t count, struct printer *printer)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = encode_append(array, encode_group(&groups[i]));
    encode_write(printer, array);
}
