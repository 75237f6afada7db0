#include "store/listing/listing.h"

#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

static bool summary_matches(const struct listing_item *item, const struct listing_filter *filter)
{
    const struct headline *headline = &item->headline;
    return (!filter->product || strcasecmp(headline->product, filter->product) == 0) &&
           (!filter->version || strcasecmp(headline->version, filter->version) == 0) &&
           (!filter->states || filter->states & 1U << item->entry->state) &&
           headline->time >= filter->since &&
           (!filter->has_before || headline->time < filter->before);
}

static bool analysis_matches(const struct listing_item *item, const struct listing_filter *filter)
{
    const struct headline *headline = &item->headline;
    return (!filter->cause || strcasestr(headline->cause, filter->cause) ||
            strcasestr(headline->signal, filter->cause)) &&
           (!filter->frame || strcasestr(headline->top_frame, filter->frame)) &&
           (!filter->signature ||
            strncasecmp(headline->signature, filter->signature, strlen(filter->signature)) == 0);
}

static void keep_matching(struct listing *listing, const struct listing_filter *filter,
                          bool (*matches)(const struct listing_item *,
                                          const struct listing_filter *))
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (matches(&listing->items[i], filter))
            listing->items[kept++] = listing->items[i];
    }
    listing->count = kept;
}

void listing_filter_by_summary(struct listing *listing, const struct listing_filter *filter)
{
    keep_matching(listing, filter, summary_matches);
}

void listing_filter_by_analysis(struct listing *listing, const struct listing_filter *filter)
{
    keep_matching(listing, filter, analysis_matches);
}

static int compare_signatures(const void *a, const void *b)
{
    const struct headline *first = &((const struct listing_item *)a)->headline;
    const struct headline *second = &((const struct listing_item *)b)->headline;
    int order = strcmp(first->signature, second->signature);
    return order ? order : SORT_ORDER(second->time, first->time);
}

static int compare_groups(const void *a, const void *b)
{
    const struct listing_group *first = a, *second = b;
    int order = SORT_ORDER(second->count, first->count);
    return order ? order : SORT_ORDER(second->items->headline.time, first->items->headline.time);
}

struct listing_group *listing_group(struct listing *listing, size_t *count,
                                    struct faultline_error *error)
{
    struct listing_item *items = listing->items;
    struct listing_group *groups =
        ARENA_ARRAY(&listing->scan.arena, struct listing_group, listing->count + 1);
    if (!groups) {
        error_out_of_memory(error);
        return NULL;
    }
    qsort(items, listing->count, sizeof *items, compare_signatures);
    *count = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (i == 0 || strcmp(items[i].headline.signature, items[i - 1].headline.signature) != 0)
            groups[(*count)++].items = &items[i];
        groups[*count - 1].count++;
    }
    qsort(groups, *count, sizeof *groups, compare_groups);
    return groups;
}
