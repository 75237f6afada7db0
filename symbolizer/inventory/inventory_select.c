#include "symbolizer/inventory/inventory.h"

#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

static bool facts_match(const struct inventory_item *item, const struct inventory_filter *filter)
{
    const struct headline *headline = &item->headline;
    return (!filter->product || strcasecmp(headline->product, filter->product) == 0) &&
           (!filter->version || strcasecmp(headline->version, filter->version) == 0) &&
           (!filter->states || filter->states & 1U << item->entry->state) &&
           headline->time >= filter->since &&
           (!filter->has_before || headline->time < filter->before);
}

static bool findings_match(const struct inventory_item *item, const struct inventory_filter *filter)
{
    const struct headline *headline = &item->headline;
    return (!filter->cause || strcasestr(headline->cause, filter->cause) ||
            strcasestr(headline->signal, filter->cause)) &&
           (!filter->frame || strcasestr(headline->top_frame, filter->frame)) &&
           (!filter->signature ||
            strncasecmp(headline->signature, filter->signature, strlen(filter->signature)) == 0);
}

static void keep_matching(struct inventory *inventory, const struct inventory_filter *filter,
                          bool (*matches)(const struct inventory_item *,
                                          const struct inventory_filter *))
{
    size_t kept = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        if (matches(&inventory->items[i], filter))
            inventory->items[kept++] = inventory->items[i];
    }
    inventory->count = kept;
}

bool inventory_select(struct inventory *inventory, const struct inventory_filter *filter,
                      struct faultline_error *error)
{
    keep_matching(inventory, filter, facts_match);
    if (!filter->cause && !filter->frame && !filter->signature)
        return true;
    if (!inventory_analyze(inventory, SIZE_MAX, error))
        return false;
    keep_matching(inventory, filter, findings_match);
    return true;
}

static int compare_signatures(const void *a, const void *b)
{
    const struct headline *first = &((const struct inventory_item *)a)->headline;
    const struct headline *second = &((const struct inventory_item *)b)->headline;
    int order = strcmp(first->signature, second->signature);
    return order ? order : SORT_ORDER(second->time, first->time);
}

static int compare_groups(const void *a, const void *b)
{
    const struct inventory_group *first = a, *second = b;
    int order = SORT_ORDER(second->count, first->count);
    return order ? order : SORT_ORDER(second->items->headline.time, first->items->headline.time);
}

struct inventory_group *inventory_group(struct inventory *inventory, size_t *count,
                                        struct faultline_error *error)
{
    struct inventory_item *items = inventory->items;
    struct inventory_group *groups =
        ARENA_ARRAY(&inventory->listing.arena, struct inventory_group, inventory->count + 1);
    if (!groups)
        error_out_of_memory(error);
    if (!groups || !inventory_analyze(inventory, SIZE_MAX, error))
        return NULL;
    qsort(items, inventory->count, sizeof *items, compare_signatures);
    *count = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        if (i == 0 || strcmp(items[i].headline.signature, items[i - 1].headline.signature) != 0)
            groups[(*count)++].items = &items[i];
        groups[*count - 1].count++;
    }
    qsort(groups, *count, sizeof *groups, compare_groups);
    return groups;
}
