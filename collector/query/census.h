/* One pass over all reports, which counts them for each group and decides which groups to list. */
#ifndef FAULTLINE_COLLECTOR_QUERY_CENSUS_H
#define FAULTLINE_COLLECTOR_QUERY_CENSUS_H

#include "collector/query/filter.h"

struct counts {
    /* Of all reports, whatever the filter. */
    uint32_t total, dropped;
    uint32_t first_seen, last_seen;
    uint32_t last_day, week_before; /* reports in the last 24 hours, and in the 7 days before */
    /* Of those that match it. */
    uint32_t matched, first_match, last_match;
};

struct group_counts {
    struct counts counts;
    uint32_t first_release; /* the oldest in which the group was seen */
    bool is_new, is_rising;
    bool is_listed; /* it has matches, and the status and trend that the filter asks for */
    uint32_t row;   /* for the caller's use */
};

struct census {
    const struct catalog *catalog;
    const struct filter *filter;
    struct arena arena;
    struct matcher matcher;
    struct counts *buckets; /* these match in any version */
    struct group_counts *groups;
    uint32_t *release_totals;
    uint32_t status_counts[GROUP_STATUS_COUNT]; /* of the groups that match all but the status */
};

/* Fails if memory runs out. Release census->arena in either case. */
bool census_take(struct census *census, struct catalog *catalog, const struct filter *filter);

/* The same, but only for census_includes(). It counts nothing, unless the filter needs that. */
bool census_select(struct census *census, struct catalog *catalog, const struct filter *filter);

/* Adds the counts of all reports, and with `with_matches` those of the matching ones. */
void counts_add(struct counts *sum, const struct counts *part, bool with_matches);

/* Whether a report matches the whole filter. `report` is 0 for dropped repeats. */
static inline bool census_includes(const struct census *census, const struct entry *entry,
                                   uint32_t report)
{
    const struct bucket_match *bucket = &census->matcher.buckets[entry->bucket];
    return bucket->is_of_version && census->groups[bucket->group].is_listed &&
           matcher_accepts(&census->matcher, entry, report);
}

#endif
