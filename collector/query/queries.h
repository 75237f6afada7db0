/* The JSON of /api/, which docs/collector-api.md describes. The caller holds the index's lock.
 *
 * Each function returns NULL if memory runs out. */
#ifndef FAULTLINE_COLLECTOR_QUERY_QUERIES_H
#define FAULTLINE_COLLECTOR_QUERY_QUERIES_H

#include "collector/query/filter.h"

typedef json_t *query_function(struct catalog *catalog, const struct filter *filter);

/* groups.c. The second gives the group of filter->signature, even if none of its reports match, or
 * JSON's null if there is no such group. */
query_function query_groups, query_group;

/* reports.c */
query_function query_reports;
json_t *query_report(const struct catalog *catalog, uint32_t report);

/* Finds up to two reports whose ids start with `id`, and returns how many. */
size_t query_find_reports(const struct catalog *catalog, const char *id, uint32_t *first);

/* missing_symbols.c */
query_function query_missing_symbols;

#endif
