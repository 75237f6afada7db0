#include "collector/query/group_json.h"

#include "base/clock.h"
#include "base/sort.h"

#include <stdlib.h>

enum { CALL_PATH_LIMIT = 100 };

static const char *text_or_null(const struct catalog *catalog, uint32_t text)
{
    return text ? catalog_text(catalog, text) : NULL;
}

json_t *group_json(const struct census *census, uint32_t group)
{
    const struct catalog *catalog = census->catalog;
    const struct group *record = catalog_group(catalog, group);
    const struct triage *triage = &record->triage;
    const struct group_counts *counted = &census->groups[group];
    const struct counts *counts = &counted->counts;
    const struct release *first = catalog_release(catalog, counted->first_release);
    return json_pack(
        "{s:s, s:s, s:s, s:I, s:I, s:I, s:I, s:I, s:s, s:b, s:b, s:I, s:I, s:b, s:s, s:o, s:s?, "
        "s:s?, s:s?, s:s?}",
        /* clang-format off */
        "signature", pool_string(&catalog->groups, group),
        "title", catalog_text(catalog, record->title),
        "product", catalog_text(catalog, first->product),
        "count", (json_int_t)counts->matched,
        "total", (json_int_t)counts->total,
        "dropped", (json_int_t)counts->dropped,
        "first_seen", (json_int_t)counts->first_seen,
        "last_seen", (json_int_t)(counts->matched ? counts->last_match : counts->last_seen),
        "first_version", catalog_text(catalog, first->version),
        "new", counted->is_new,
        "rising", counted->is_rising,
        "last_day", (json_int_t)counts->last_day,
        "week_before", (json_int_t)counts->week_before,
        "symbolized", !record->is_placeholder,
        "status", group_status_names[triage->status],
        "status_time", triage->status_time ? json_integer(triage->status_time / (int64_t)SECOND)
                                           : json_null(),
        "resolved_in", text_or_null(catalog, triage->resolved_in),
        "resolved_after", text_or_null(catalog, triage->resolved_after),
        "regressed_in", text_or_null(catalog, triage->regressed_in),
        "note", text_or_null(catalog, triage->note));
    /* clang-format on */
}

struct version_row {
    uint32_t row, rank, release;
    struct counts counts;
};

static int compare_version_rows(const void *a, const void *b)
{
    const struct version_row *first = a, *second = b;
    return first->row != second->row ? SORT_ORDER(first->row, second->row)
                                     : SORT_ORDER(second->rank, first->rank);
}

/* Returns one for each row and release, newest first. Merged groups can share a release. */
static struct version_row *collect_versions(struct census *census, size_t *count)
{
    const struct catalog *catalog = census->catalog;
    struct version_row *versions =
        ARENA_ARRAY(&census->arena, struct version_row, catalog->buckets.count);
    size_t collected = 0;
    for (uint32_t i = 1; versions && i < catalog->buckets.count; i++) {
        uint32_t row = census->groups[census->matcher.buckets[i].group].row,
                 release = catalog_bucket(catalog, i)->release;
        if (row && census->buckets[i].matched > 0)
            versions[collected++] = (struct version_row){
                row, catalog_release(catalog, release)->rank, release, census->buckets[i]};
    }
    if (collected > 0)
        qsort(versions, collected, sizeof *versions, compare_version_rows);
    *count = 0;
    for (size_t i = 0; i < collected; i++) {
        if (*count > 0 && compare_version_rows(&versions[*count - 1], &versions[i]) == 0)
            counts_add(&versions[*count - 1].counts, &versions[i].counts, true);
        else
            versions[(*count)++] = versions[i];
    }
    return versions;
}

static json_t *version_json(const struct catalog *catalog, const struct version_row *version)
{
    return json_pack("{s:s, s:I, s:I, s:I}", "version",
                     catalog_text(catalog, catalog_release(catalog, version->release)->version),
                     "count", (json_int_t)version->counts.matched, "first_seen",
                     (json_int_t)version->counts.first_seen, "last_seen",
                     (json_int_t)version->counts.last_match);
}

bool group_json_add_versions(struct census *census, json_t *rows, size_t limit)
{
    size_t count, next = 0;
    const struct version_row *versions = collect_versions(census, &count);
    bool added = versions != NULL;
    for (size_t row = 0; added && row < json_array_size(rows); row++) {
        json_t *object = json_array_get(rows, row), *list = json_array();
        size_t first = next;
        added = json_object_set_new(object, "versions", list) == 0;
        for (; added && next < count && versions[next].row == row + 1; next++)
            added =
                next - first >= limit ||
                json_array_append_new(list, version_json(census->catalog, &versions[next])) == 0;
        added = added && json_object_set_new(object, "version_count",
                                             json_integer((json_int_t)(next - first))) == 0;
    }
    return added;
}

struct call_path {
    uint32_t count, latest; /* the second is a report */
};

static int compare_call_paths(const void *a, const void *b)
{
    const struct call_path *first = a, *second = b;
    return first->count != second->count ? SORT_ORDER(second->count, first->count)
                                         : SORT_ORDER(second->latest, first->latest);
}

static void add_to_path(const struct catalog *catalog, struct call_path *path,
                        struct call_path more)
{
    path->count += more.count;
    if (catalog_entry(catalog, more.latest)->time >= catalog_entry(catalog, path->latest)->time)
        path->latest = more.latest;
}

/* Counts by stack first, since many stacks have one call path and the reports are many more. */
static bool count_call_paths(struct census *census, struct pool *paths)
{
    const struct catalog *catalog = census->catalog;
    struct call_path *stacks = ARENA_ARRAY(&census->arena, struct call_path, catalog->stacks.count);
    for (uint32_t i = 1; stacks && i < catalog->reports.count; i++) {
        const struct entry *entry = catalog_entry(catalog, i);
        if (census_includes(census, entry, i))
            add_to_path(catalog, &stacks[entry->stack], (struct call_path){1, i});
    }
    for (uint32_t i = 1; stacks && i < catalog->stacks.count; i++) {
        if (stacks[i].count == 0)
            continue;
        uint32_t path =
            pool_add_string(paths, catalog_text(catalog, catalog_stack(catalog, i)->call_path_key));
        add_to_path(catalog, (struct call_path *)paths->records + path, stacks[i]);
    }
    return stacks && !paths->exhausted;
}

static bool add_call_paths(struct census *census, json_t *object)
{
    const struct catalog *catalog = census->catalog;
    struct pool pool;
    json_t *list = json_array();
    bool added =
        pool_init(&pool, sizeof(struct call_path), false) && count_call_paths(census, &pool);
    if (added) {
        struct call_path *paths = (struct call_path *)pool.records + 1;
        size_t count = pool.count - 1;
        qsort(paths, count, sizeof *paths, compare_call_paths);
        for (size_t i = 0; added && i < count && i < CALL_PATH_LIMIT; i++) {
            const struct crash_stack *stack =
                catalog_stack(catalog, catalog_entry(catalog, paths[i].latest)->stack);
            added = json_array_append_new(
                        list, json_pack("{s:s, s:s, s:I, s:s}", "key",
                                        catalog_text(catalog, stack->call_path_key), "path",
                                        catalog_text(catalog, stack->call_path), "count",
                                        (json_int_t)paths[i].count, "latest",
                                        pool_string(&catalog->reports, paths[i].latest))) == 0;
        }
        added = added && json_object_set_new(object, "call_path_count",
                                             json_integer((json_int_t)count)) == 0;
    }
    pool_release(&pool);
    return json_object_set_new(object, "call_paths", list) == 0 && added;
}

static bool add_merged(const struct census *census, uint32_t group, json_t *object)
{
    const struct catalog *catalog = census->catalog;
    json_t *list = json_array();
    bool added = json_object_set_new(object, "merged", list) == 0;
    for (uint32_t i = 1; added && i < catalog->groups.count; i++) {
        const struct group *part = catalog_group(catalog, i);
        if (i != group && census->matcher.shown_groups[i] == group && part->stored_count > 0)
            added = json_array_append_new(list,
                                          json_pack("{s:s, s:s, s:s?}", "signature",
                                                    pool_string(&catalog->groups, i), "title",
                                                    catalog_text(catalog, part->title), "note",
                                                    text_or_null(catalog, part->triage.note))) == 0;
    }
    return added;
}

bool group_json_add_details(struct census *census, uint32_t group, json_t *object)
{
    return add_call_paths(census, object) && add_merged(census, group, object);
}
