/* The parts of one group's JSON. Each function returns NULL if memory runs out. */
#ifndef FAULTLINE_COLLECTOR_QUERY_GROUP_JSON_H
#define FAULTLINE_COLLECTOR_QUERY_GROUP_JSON_H

#include "collector/query/census.h"

/* Its title, counts, trend and triage. */
json_t *group_json(const struct census *census, uint32_t group);

/* Sets `versions` and `version_count` in each of `rows`, which group_counts.row counts from 1. The
 * newest `limit` versions are given. */
bool group_json_add_versions(struct census *census, json_t *rows, size_t limit);

/* Sets `call_paths` and `merged`. The census must be of this group alone. */
bool group_json_add_details(struct census *census, uint32_t group, json_t *object);

#endif
