#include "collector/query/queries.h"

#include "base/macros.h"
#include "base/sort.h"
#include "collector/query/census.h"

#include <stdlib.h>

json_t *query_report(const struct catalog *catalog, uint32_t report)
{
    char path[PATH_MAX];
    struct report_row row = catalog_get_report(catalog, report, path);
    const struct crash_stack *stack = catalog_stack(catalog, row.stack);
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:I, s:I, s:s}", "id", row.id, "signature",
                     pool_string(&catalog->groups, catalog_resolve_group(catalog, stack->group)),
                     "title", catalog_text(catalog, stack->title), "product", row.product,
                     "version", row.version, "time", (json_int_t)row.time, "size",
                     (json_int_t)row.size, "path", row.path);
}

size_t query_find_reports(const struct catalog *catalog, const char *id, uint32_t *first)
{
    if ((*first = catalog_find_report(catalog, id)))
        return 1;
    size_t length = strlen(id), count = 0;
    for (uint32_t i = 1; i < catalog->reports.count && count < 2; i++)
        if (strncasecmp(pool_string(&catalog->reports, i), id, length) == 0 &&
            catalog_entry(catalog, i)->count > 0 && count++ == 0)
            *first = i;
    return count;
}

/* Moves the `wanted` largest keys to the front, in no order. Sorting a million would be too slow.
 */
static void select_largest(uint64_t *keys, size_t count, size_t wanted)
{
    unsigned seed = 1;
    while (wanted > 0 && wanted < count) {
        uint64_t pivot = keys[(size_t)rand_r(&seed) % count];
        size_t larger = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t key = keys[i];
            keys[i] = keys[larger];
            keys[larger] = key;
            larger += key >= pivot;
        }
        if (larger > wanted) {
            count = larger;
        } else {
            keys += larger;
            count -= larger;
            wanted -= larger;
        }
    }
}

static int compare_descending(const void *a, const void *b)
{
    return SORT_ORDER(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* A key is a report's time and then its number, so no two are equal. */
static json_t *list_page(const struct census *census, uint64_t *keys)
{
    const struct catalog *catalog = census->catalog;
    size_t count = 0;
    for (uint32_t i = 1; i < catalog->reports.count; i++)
        if (census_includes(census, catalog_entry(catalog, i), i))
            keys[count++] = (uint64_t)catalog_entry(catalog, i)->time << 32 | i;
    size_t start = MIN((size_t)census->filter->offset, count),
           end = MIN(start + (size_t)census->filter->limit, count);
    select_largest(keys, count, end);
    select_largest(keys, end, start);
    qsort(keys + start, end - start, sizeof *keys, compare_descending);

    json_t *rows = json_array();
    for (size_t i = start; i < end; i++) {
        if (json_array_append_new(rows, query_report(catalog, (uint32_t)keys[i]))) {
            json_decref(rows);
            return NULL;
        }
    }
    return json_pack("{s:I, s:o}", "total", (json_int_t)count, "reports", rows);
}

json_t *query_reports(struct catalog *catalog, const struct filter *filter)
{
    struct census census;
    uint64_t *keys = census_select(&census, catalog, filter)
                         ? ARENA_ARRAY(&census.arena, uint64_t, catalog->reports.count)
                         : NULL;
    json_t *result = keys ? list_page(&census, keys) : NULL;
    arena_release(&census.arena);
    return result;
}
