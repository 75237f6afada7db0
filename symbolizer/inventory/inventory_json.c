#include "symbolizer/inventory/inventory.h"

#include "symbolizer/view/encode.h"

static json_t *put_description(json_t *object, const struct headline *headline)
{
    object = encode_put(object, "product", encode_text(headline->product));
    object = encode_put(object, "signal", encode_optional_text(headline->signal));
    object = encode_put(object, "cause", encode_optional_text(headline->cause));
    object = encode_put(object, "top_frame", encode_optional_text(headline->top_frame));
    return encode_put(object, "signature", encode_optional_text(headline->signature));
}

static json_t *encode_item(const struct inventory_item *item, const char *delivery)
{
    json_t *object = encode_put(json_object(), "id", encode_text(item->entry->id));
    object = encode_put(object, "path", encode_text(item->entry->path));
    object = encode_put(object, "state", encode_text(store_state_name(item->entry->state)));
    if (delivery[0])
        object = encode_put(object, item->entry->state == STORE_SENT ? "server_id" : "reason",
                            encode_text(delivery));
    object = encode_put(object, "time", encode_time(item->headline.time));
    object = encode_put(object, "kind", encode_text(item->headline.kind));
    object = encode_put(object, "version", encode_optional_text(item->headline.version));
    return put_description(object, &item->headline);
}

static json_t *encode_group(const struct inventory_group *group)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < group->count; i++)
        ids = encode_append(ids, encode_text(group->items[i].entry->id));
    json_t *object = encode_put(json_object(), "count", json_integer((json_int_t)group->count));
    object = put_description(object, &group->items->headline);
    object =
        encode_put(object, "first_seen", encode_time(group->items[group->count - 1].headline.time));
    object = encode_put(object, "last_seen", encode_time(group->items->headline.time));
    return encode_put(object, "ids", ids);
}

static void encode_line(struct arena *arena, struct inventory_item *item)
{
    json_t *object = encode_item(item, inventory_read_delivery(arena, item->entry));
    item->line = encode_to_string(arena, object);
    json_decref(object);
}

void inventory_write_json(struct inventory *inventory, struct pen *pen)
{
    if (!inventory_visit(inventory, encode_line)) {
        pen->exhausted = true;
        return;
    }
    fputc('[', pen->out);
    for (size_t i = 0; i < inventory->count; i++)
        fprintf(pen->out, "%s\n  %s", i > 0 ? "," : "", inventory->items[i].line);
    fputs(inventory->count > 0 ? "\n]\n" : "]\n", pen->out);
}

void inventory_write_group_json(const struct inventory_group *groups, size_t count, struct pen *pen)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = encode_append(array, encode_group(&groups[i]));
    encode_write(pen, array);
}
