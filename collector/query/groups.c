#include "collector/query/queries.h"

#include "base/macros.h"
#include "base/sort.h"
#include "collector/query/group_json.h"

#include <stdlib.h>

enum { DEFAULT_DAYS = 30, LISTED_VERSIONS = 100 };

/* A page of groups, and what is summed over all that are listed. */
struct group_list {
    struct census census;
    struct counts sum;
    uint32_t listed;
    struct timeline timeline;
    uint32_t *bars; /* the timeline of all groups, and then that of each row */
    json_t *rows;
};

struct sort_key {
    uint32_t value, group;
};

static int compare_keys(const void *a, const void *b, void *groups)
{
    const struct sort_key *first = a, *second = b;
    return first->value != second->value
               ? SORT_ORDER(second->value, first->value)
               : strcmp(pool_string(groups, first->group), pool_string(groups, second->group));
}

static bool add_row(struct group_list *list, uint32_t group)
{
    list->census.groups[group].row = (uint32_t)json_array_size(list->rows) + 1;
    return json_array_append_new(list->rows, group_json(&list->census, group)) == 0;
}

static bool add_page(struct group_list *list)
{
    struct census *census = &list->census;
    const struct filter *filter = census->filter;
    struct sort_key *keys =
        ARENA_ARRAY(&census->arena, struct sort_key, census->catalog->groups.count);
    if (!keys)
        return false;
    for (uint32_t i = 1; i < census->catalog->groups.count; i++) {
        const struct counts *counts = &census->groups[i].counts;
        if (!census->groups[i].is_listed)
            continue;
        counts_add(&list->sum, counts, true);
        keys[list->listed++] =
            (struct sort_key){filter->sort == SORT_LAST_SEEN    ? counts->last_match
                              : filter->sort == SORT_FIRST_SEEN ? counts->first_seen
                                                                : counts->matched,
                              i};
    }
    qsort_r(keys, list->listed, sizeof *keys, compare_keys, (void *)&census->catalog->groups);
    for (int64_t i = filter->offset; i < MIN(filter->offset + filter->limit, list->listed); i++)
        if (!add_row(list, keys[i].group))
            return false;
    return true;
}

static void count_bars(struct group_list *list, const struct pool *pool, bool are_dropped)
{
    const struct census *census = &list->census;
    const struct entry *entries = pool->records;
    struct timeline timeline = list->timeline;
    for (uint32_t i = 1; i < pool->count; i++) {
        const struct entry *entry = &entries[i];
        if (entry->time < timeline.start || !census_includes(census, entry, are_dropped ? 0 : i))
            continue;
        size_t bar = MIN((uint32_t)(entry->time - timeline.start) / (uint32_t)timeline.step,
                         timeline.length - 1);
        uint32_t row = census->groups[census->matcher.buckets[entry->bucket].group].row;
        list->bars[bar] += entry->count;
        if (row)
            list->bars[row * timeline.length + bar] += entry->count;
    }
}

static json_t *bars_json(const struct group_list *list, size_t row)
{
    json_t *bars = json_array();
    for (size_t i = 0; i < list->timeline.length; i++) {
        if (json_array_append_new(bars,
                                  json_integer(list->bars[row * list->timeline.length + i]))) {
            json_decref(bars);
            return NULL;
        }
    }
    return bars;
}

static bool add_timelines(struct group_list *list)
{
    const struct filter *filter = list->census.filter;
    int64_t days = filter->days > 0 ? filter->days : DEFAULT_DAYS;
    if (filter->days == FILTER_ALL_DAYS && list->sum.first_match)
        days = MAX(days, filter->now / FILTER_DAY - list->sum.first_match / FILTER_DAY + 1);
    list->timeline = timeline_of_days(days, filter->now);
    size_t rows = json_array_size(list->rows);
    list->bars = ARENA_ARRAY(&list->census.arena, uint32_t, (rows + 1) * list->timeline.length);
    if (!list->bars)
        return false;
    count_bars(list, &list->census.catalog->reports, false);
    count_bars(list, &list->census.catalog->dropped, true);
    for (size_t i = 0; i < rows; i++)
        if (json_object_set_new(json_array_get(list->rows, i), "timeline", bars_json(list, i + 1)))
            return false;
    return true;
}

static json_t *releases_json(struct census *census)
{
    const struct catalog *catalog = census->catalog;
    uint32_t count = catalog->releases.count;
    uint32_t *newest_first = ARENA_ARRAY(&census->arena, uint32_t, count);
    json_t *list = newest_first ? json_array() : NULL;
    for (uint32_t i = 0; list && i < count; i++)
        newest_first[count - catalog_release(catalog, i)->rank] = i;
    for (uint32_t i = 0; list && i < count; i++) {
        const struct release *release = catalog_release(catalog, newest_first[i]);
        json_int_t total = census->release_totals[newest_first[i]];
        if (total > 0 &&
            json_array_append_new(
                list,
                json_pack("{s:s, s:s, s:I}", "product", catalog_text(catalog, release->product),
                          "version", catalog_text(catalog, release->version), "count", total))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *list_json(struct group_list *list)
{
    struct census *census = &list->census;
    const uint32_t *statuses = census->status_counts;
    json_int_t dropped = 0;
    for (uint32_t i = 1; i < census->catalog->groups.count; i++)
        dropped += census->groups[i].counts.dropped;
    return json_pack(
        "{s:{s:I, s:I, s:I}, s:{s:I, s:I, s:I, s:I}, s:I, s:o, s:{s:I, s:I, s:o}, s:O}",
        /* clang-format off */
        "totals", "groups", (json_int_t)list->listed,
                  "reports", (json_int_t)list->sum.matched,
                  "waiting", (json_int_t)census->catalog->waiting_count,
        "statuses", "open", (json_int_t)statuses[GROUP_OPEN],
                    "regressed", (json_int_t)statuses[GROUP_REGRESSED],
                    "resolved", (json_int_t)statuses[GROUP_RESOLVED],
                    "ignored", (json_int_t)statuses[GROUP_IGNORED],
        "dropped", dropped,
        "releases", releases_json(census),
        "timeline", "start", (json_int_t)list->timeline.start,
                    "step", (json_int_t)list->timeline.step,
                    "counts", bars_json(list, 0),
        "groups", list->rows);
    /* clang-format on */
}

static json_t *finish(struct group_list *list, json_t *result)
{
    json_decref(list->rows);
    arena_release(&list->census.arena);
    return result;
}

json_t *query_groups(struct catalog *catalog, const struct filter *filter)
{
    struct group_list list = {.rows = json_array()};
    bool listed = census_take(&list.census, catalog, filter) && add_page(&list) &&
                  add_timelines(&list) &&
                  group_json_add_versions(&list.census, list.rows,
                                          filter->signature ? SIZE_MAX : LISTED_VERSIONS);
    return finish(&list, listed ? list_json(&list) : NULL);
}

json_t *query_group(struct catalog *catalog, const struct filter *filter)
{
    uint32_t group = pool_find(&catalog->groups, filter->signature);
    if (group == POOL_ABSENT)
        return json_null();
    group = catalog_resolve_group(catalog, group);
    struct group_list list = {.rows = json_array()};
    if (!census_take(&list.census, catalog, filter))
        return finish(&list, NULL);
    list.sum = list.census.groups[group].counts;
    if (list.sum.total == 0)
        return finish(&list, json_null());
    json_t *object = add_row(&list, group) ? json_array_get(list.rows, 0) : NULL;
    bool described =
        object && add_timelines(&list) &&
        group_json_add_versions(&list.census, list.rows, SIZE_MAX) &&
        group_json_add_details(&list.census, group, object) &&
        json_object_set_new(object, "timeline_start", json_integer(list.timeline.start)) == 0 &&
        json_object_set_new(object, "timeline_step", json_integer(list.timeline.step)) == 0;
    return finish(&list, described ? json_incref(object) : NULL);
}
