/* The lists that the pages show, as JSON. docs/collector.md describes them. */
#ifndef FAULTLINE_COLLECTOR_INDEX_QUERIES_H
#define FAULTLINE_COLLECTOR_INDEX_QUERIES_H

#include "collector/index/database.h"

enum { LISTING_DAY_LIMIT = 3660, LISTING_LIMIT = 1000 };

/* The strings are valid UTF-8, or NULL for any. */
struct query_filter {
    const char *signature, *product, *version;
    const char *search; /* part of a title, or the start of a signature */
    const char *sort;   /* of groups: "count", "last_seen" or "first_seen" */
    int64_t offset, limit;
    int64_t days, now; /* the timelines end now */
};

/* These return NULL on failure. */
json_t *query_groups(struct database *database, const struct query_filter *filter,
                     struct faultline_error *error);
json_t *query_reports(struct database *database, const struct query_filter *filter,
                      struct faultline_error *error);

#endif
