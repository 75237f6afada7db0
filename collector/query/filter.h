/* Which reports a query is about. */
#ifndef FAULTLINE_COLLECTOR_QUERY_FILTER_H
#define FAULTLINE_COLLECTOR_QUERY_FILTER_H

#include "base/arena.h"
#include "collector/index/catalog.h"

#include <string.h>

enum { FILTER_DAY_LIMIT = 3660, FILTER_ALL_DAYS = -1, FILTER_ROW_LIMIT = 1000 };
enum { FILTER_HOUR = 3600, FILTER_DAY = 24 * FILTER_HOUR };

enum group_sort { SORT_COUNT, SORT_LAST_SEEN, SORT_FIRST_SEEN };
enum group_trend { TREND_ANY, TREND_NEW, TREND_RISING };

/* The strings are valid UTF-8, or NULL for any. */
struct filter {
    const char *signature, *product, *version, *call_path;
    const char *search;
    const char *annotation; /* KEY=VALUE */
    unsigned statuses;      /* bit N selects group_status N; 0 for any */
    enum group_trend trend;
    enum group_sort sort;
    int64_t offset, limit;
    int64_t days; /* 0 or FILTER_ALL_DAYS for all time; they differ in their timelines */
    int64_t now;
};

/* Steps of time that end now. */
struct timeline {
    int64_t start, step;
    size_t length;
};
struct timeline timeline_of_days(int64_t days, int64_t now);

/* A filter, turned into tables so that testing a report takes a few look-ups. A set of the search's
 * words has a bit for each. */
struct matcher {
    const struct catalog *catalog;
    uint32_t *shown_groups; /* for each group, the one under which it is shown */
    struct bucket_match {
        uint32_t group;   /* the shown one */
        bool is_selected; /* by signature and product */
        bool is_of_version;
        uint8_t words; /* those found in its group, and so in all its reports */
    } * buckets;
    uint8_t all_words;                 /* 0 without a search */
    uint8_t *stack_words, *list_words; /* those found in each stack and list */
    uint8_t *annotated_lists;          /* NULL without an annotation */
    const char *id;                    /* the start of an id in the search, or NULL */
    size_t id_length;
    uint32_t call_path_key; /* a text, or 0 */
    int64_t since;
};

/* The tables go into the arena. Fails if memory runs out. */
bool matcher_init(struct matcher *matcher, const struct catalog *catalog,
                  const struct filter *filter, struct arena *arena);

/* Applies all but the version, the status and the trend. `report` is 0 for dropped repeats. */
static inline bool matcher_accepts(const struct matcher *matcher, const struct entry *entry,
                                   uint32_t report)
{
    const struct bucket_match *bucket = &matcher->buckets[entry->bucket];
    if (!bucket->is_selected || entry->time < matcher->since ||
        (matcher->annotated_lists && !matcher->annotated_lists[entry->terms]) ||
        (matcher->call_path_key &&
         catalog_stack(matcher->catalog, entry->stack)->call_path_key != matcher->call_path_key))
        return false;
    return !matcher->all_words ||
           (bucket->words | matcher->stack_words[entry->stack] |
            matcher->list_words[entry->terms]) == matcher->all_words ||
           (matcher->id && strncmp(pool_string(&matcher->catalog->reports, report), matcher->id,
                                   matcher->id_length) == 0);
}

#endif
