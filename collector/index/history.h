/* triage.sqlite: users' decisions, and all else that cannot be built again from the reports. */
#ifndef FAULTLINE_COLLECTOR_INDEX_HISTORY_H
#define FAULTLINE_COLLECTOR_INDEX_HISTORY_H

#include "collector/index/catalog.h"
#include "collector/index/database.h"

struct history {
    struct database database;
    int64_t created;     /* seconds since 1970 */
    bool records_events; /* there is a webhook */
};

/* Close the database even after a failure. A damaged file is an error, and is left as it is. */
bool history_open(struct history *history, const char *path, struct faultline_error *error);

/* Adds the groups' triage and the counts of dropped repeats to a catalog. */
bool history_load(struct history *history, struct catalog *catalog, struct faultline_error *error);

bool history_save_group(struct history *history, struct catalog *catalog, uint32_t group,
                        struct faultline_error *error);

/* Gives the group that a report was last in, or 0. */
bool history_find_member(struct history *history, struct catalog *catalog, const char *id,
                         uint32_t *group, struct faultline_error *error);

/* A NULL signature forgets the report. */
bool history_set_member(struct history *history, const char *id, const char *signature,
                        struct faultline_error *error);

/* Forgets the reports that the catalog lacks: those removed while the index did not know them. */
bool history_forget_absent(struct history *history, const struct catalog *catalog, bool *has_found,
                           struct faultline_error *error);

/* Counts a dropped report, which has a signature, a product, a version and a time. */
bool history_count_dropped(struct history *history, json_t *report, struct faultline_error *error);
bool history_forget_dropped(struct history *history, const char *signature,
                            struct faultline_error *error);

/* Queues "new" or "regressed" for the webhook, about the group that a report is shown in. */
bool history_add_event(struct history *history, const struct catalog *catalog, const char *kind,
                       uint32_t report, struct faultline_error *error);

/* Returns the oldest events, up to `limit`. Each also has the `total` number of queued events, and
 * the number of the `last`. */
json_t *history_list_events(struct history *history, int limit, struct faultline_error *error);
bool history_remove_events(struct history *history, json_int_t last, struct faultline_error *error);

#endif
