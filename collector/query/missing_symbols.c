#include "collector/query/queries.h"

#include "base/macros.h"
#include "base/sort.h"
#include "collector/query/census.h"

#include <stdlib.h>

struct missing {
    uint32_t module, count;
    uint32_t latest, latest_time; /* a report */
};

static int compare_missing(const void *a, const void *b)
{
    const struct missing *first = a, *second = b;
    return first->count != second->count ? SORT_ORDER(second->count, first->count)
                                         : SORT_ORDER(first->module, second->module);
}

/* Returns the number of modules, which it moves to the front. */
static size_t count_missing(const struct census *census, struct missing *modules)
{
    const struct catalog *catalog = census->catalog;
    for (uint32_t i = 1; i < catalog->reports.count; i++) {
        const struct entry *entry = catalog_entry(catalog, i);
        if (!census_includes(census, entry, i))
            continue;
        for (const uint32_t *module =
                 pool_list(&catalog->lists, catalog_stack(catalog, entry->stack)->missing_modules);
             *module; module++) {
            struct missing *missing = &modules[*module];
            missing->count++;
            if (entry->time >= missing->latest_time)
                *missing = (struct missing){*module, missing->count, i, entry->time};
        }
    }
    size_t count = 0;
    for (uint32_t i = 1; i < catalog->modules.count; i++)
        if (modules[i].count > 0)
            modules[count++] = modules[i];
    return count;
}

static json_t *missing_json(const struct catalog *catalog, const struct missing *missing)
{
    char path[PATH_MAX];
    struct report_row row = catalog_get_report(catalog, missing->latest, path);
    return json_pack("{s:s, s:s, s:I, s:s, s:s, s:I, s:s}", "build_id",
                     pool_string(&catalog->modules, missing->module), "name",
                     catalog_text(catalog, catalog_module(catalog, missing->module)->name), "count",
                     (json_int_t)missing->count, "product", row.product, "version", row.version,
                     "last_seen", (json_int_t)row.time, "latest", row.id);
}

static json_t *list_page(const struct census *census, struct missing *modules)
{
    int64_t count = (int64_t)count_missing(census, modules);
    qsort(modules, (size_t)count, sizeof *modules, compare_missing);
    json_t *rows = json_array();
    for (int64_t i = census->filter->offset;
         i < MIN(census->filter->offset + census->filter->limit, count); i++) {
        if (json_array_append_new(rows, missing_json(census->catalog, &modules[i]))) {
            json_decref(rows);
            return NULL;
        }
    }
    return json_pack("{s:I, s:o}", "total", (json_int_t)count, "missing", rows);
}

json_t *query_missing_symbols(struct catalog *catalog, const struct filter *filter)
{
    struct census census;
    struct missing *modules =
        census_select(&census, catalog, filter)
            ? ARENA_ARRAY(&census.arena, struct missing, catalog->modules.count)
            : NULL;
    json_t *result = modules ? list_page(&census, modules) : NULL;
    arena_release(&census.arena);
    return result;
}
