/* index.sqlite: the catalog's analyzed reports on the disk, so that a restart is quick. */
#ifndef FAULTLINE_COLLECTOR_INDEX_CACHE_H
#define FAULTLINE_COLLECTOR_INDEX_CACHE_H

#include "collector/index/history.h"

/* A file that is damaged or of another version starts empty, as it does with `rebuild`. The groups
 * in an index of release 0.1 are first noted in the history. Close it even after a failure. */
bool cache_open(struct database *cache, const char *path, bool rebuild, struct history *history,
                struct faultline_error *error);

/* Reports that were analyzed with other `inputs` stay in their groups, and wait for analysis. */
bool cache_load(struct database *cache, struct catalog *catalog, int64_t inputs,
                struct faultline_error *error);

bool cache_save_stack(struct database *cache, const char *hash, const char *json,
                      struct faultline_error *error);
bool cache_save_report(struct database *cache, const struct report_row *row, const char *stack_hash,
                       int64_t inputs, struct faultline_error *error);
bool cache_remove_report(struct database *cache, const char *id, struct faultline_error *error);

/* Deletes the stacks that no report has any more. */
bool cache_remove_unused_stacks(struct database *cache, struct faultline_error *error);

#endif
