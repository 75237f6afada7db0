#include "store/listing/listing.h"

#include "base/sort.h"
#include "store/load.h"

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

static bool has_annotation(const struct report *report, const char *pair)
{
    for (size_t i = 0; i < report->annotations.count; i++) {
        const struct report_pair *annotation = &report->annotations.items[i];
        size_t length = strlen(annotation->key);
        if (strncmp(pair, annotation->key, length) == 0 && pair[length] == '=' &&
            strcmp(pair + length + 1, annotation->value) == 0)
            return true;
    }
    return false;
}

static bool annotations_match(const struct listing_item *item, const struct listing_filter *filter)
{
    struct report *report = store_load_report(item->entry->path, NULL);
    bool matches = report != NULL;
    for (const char *const *pair = filter->annotations; matches && *pair; pair++)
        matches = has_annotation(report, *pair);
    report_free(report);
    return matches;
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

void listing_filter_by_annotations(struct listing *listing, const struct listing_filter *filter)
{
    if (filter->annotations && filter->annotations[0])
        keep_matching(listing, filter, annotations_match);
}

typedef const char *item_key(const struct listing_item *item);

static const char *signature_of(const struct listing_item *item)
{
    return item->headline.signature;
}

static const char *call_path_of(const struct listing_item *item)
{
    return item->headline.call_path;
}

static int compare_items(const void *a, const void *b, void *context)
{
    const struct listing_item *first = a, *second = b;
    item_key *key = *(item_key **)context;
    int order = strcmp(key(first), key(second));
    return order ? order : SORT_ORDER(second->headline.time, first->headline.time);
}

static int compare_groups(const void *a, const void *b)
{
    const struct listing_group *first = a, *second = b;
    int order = SORT_ORDER(second->count, first->count);
    return order ? order : SORT_ORDER(second->items->headline.time, first->items->headline.time);
}

/* Sorts the items by their keys, and returns a group for each key, or NULL if memory ran out. */
static struct listing_group *group_by(item_key *key, struct arena *arena,
                                      struct listing_item *items, size_t item_count, size_t *count)
{
    struct listing_group *groups = ARENA_ARRAY(arena, struct listing_group, item_count + 1);
    if (!groups)
        return NULL;
    qsort_r(items, item_count, sizeof *items, compare_items, &key);
    *count = 0;
    for (size_t i = 0; i < item_count; i++) {
        if (i == 0 || strcmp(key(&items[i]), key(&items[i - 1])) != 0)
            groups[(*count)++].items = &items[i];
        groups[*count - 1].count++;
    }
    qsort(groups, *count, sizeof *groups, compare_groups);
    return groups;
}

static bool find_call_paths(struct arena *arena, struct listing_group *group)
{
    struct listing_item *items = ARENA_ARRAY(arena, struct listing_item, group->count);
    if (!items)
        return false;
    memcpy(items, group->items, group->count * sizeof *items);
    group->paths = group_by(call_path_of, arena, items, group->count, &group->path_count);
    return group->paths != NULL;
}

struct listing_group *listing_group(struct listing *listing, size_t *count,
                                    struct faultline_error *error)
{
    struct arena *arena = &listing->scan.arena;
    struct listing_group *groups =
        group_by(signature_of, arena, listing->items, listing->count, count);
    for (size_t i = 0; groups && i < *count; i++) {
        if (!find_call_paths(arena, &groups[i]))
            groups = NULL;
    }
    if (!groups)
        error_out_of_memory(error);
    return groups;
}
