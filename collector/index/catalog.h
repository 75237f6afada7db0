/* What the pages need to know about every report, in memory.
 *
 * Each string is stored once and referred to by its number, so a report is a few numbers, and a
 * query can read a million of them in milliseconds. A catalog has no lock of its own. */
#ifndef FAULTLINE_COLLECTOR_INDEX_CATALOG_H
#define FAULTLINE_COLLECTOR_INDEX_CATALOG_H

#include "base/error.h"
#include "collector/index/pool.h"
#include "collector/index/version.h"

#include <jansson.h>
#include <limits.h>

enum entry_state {
    ENTRY_ABSENT, /* removed */
    ENTRY_NEW,    /* not analyzed yet */
    ENTRY_FAILED, /* could not be analyzed */
    ENTRY_ANALYZED,
    ENTRY_DROPPED, /* stands for repeats of which only a count is left */
};

/* A report. */
struct entry {
    uint32_t time;  /* of the crash, in seconds since 1970 */
    uint32_t count; /* 0 if absent, and more than 1 only for dropped repeats */
    uint32_t bucket, stack;
    uint32_t terms;          /* a list of texts: its annotations and messages */
    uint32_t folder, suffix; /* texts that come before and after the id in its path */
    uint8_t state;
    bool is_waiting;      /* for its first analysis, or for another */
    uint64_t size;        /* with its companions */
    uint64_t analyzed_at; /* nanoseconds since 1970 */
};

/* The part of an analysis that repeats of a crash share. */
struct crash_stack {
    uint32_t group;
    uint32_t title, call_path, call_path_key; /* texts */
    uint32_t terms;                           /* a list of texts: its functions and files */
    uint32_t modules, missing_modules;        /* lists of modules; the second lack symbols */
    bool is_named; /* the blamed function has a name, so symbols would hardly change its group */
};

enum group_status {
    GROUP_OPEN,
    GROUP_REGRESSED,
    GROUP_RESOLVED,
    GROUP_IGNORED,
    GROUP_STATUS_COUNT
};
extern const char *const group_status_names[GROUP_STATUS_COUNT];

/* What users have decided about a group. */
struct triage {
    enum group_status status;
    uint32_t resolved_in;    /* text: the version with the fix, if the user named one */
    uint32_t resolved_after; /* text: the group's newest version when it was resolved */
    uint32_t regressed_in;   /* text */
    uint32_t note;           /* text */
    uint32_t merged_into;    /* a group, or 0 */
    int64_t status_time;     /* nanoseconds since 1970; 0 if nobody has set the status */
    int64_t note_time;
};

/* The reports of one signature. */
struct group {
    uint32_t title, product; /* texts */
    uint32_t stored_count;
    uint32_t moved_to;    /* the group to which regrouping last moved one of its reports, or 0 */
    bool is_placeholder;  /* for reports that are new or failed; it cannot be triaged */
    bool is_recorded;     /* in the triage database */
    bool has_lost_report; /* to a removal that the current scan has found */
    struct triage triage;
};

/* One version of a product. */
struct release {
    uint32_t product, version; /* texts */
    uint32_t first_seen;
    uint32_t rank; /* set by catalog_rank_releases() */
};

/* The reports of one group in one release. */
struct bucket {
    uint32_t group, release;
};

struct module {
    uint32_t name;        /* text */
    uint64_t uploaded_at; /* when its symbols last arrived, in nanoseconds since 1970; or 0 */
};

struct catalog {
    struct pool texts, lists;
    struct pool reports;  /* id -> struct entry */
    struct pool dropped;  /* bucket and hour -> struct entry */
    struct pool stacks;   /* hash -> struct crash_stack */
    struct pool groups;   /* signature -> struct group */
    struct pool releases; /* product and version -> struct release */
    struct pool buckets;  /* group and release -> struct bucket */
    struct pool modules;  /* build id -> struct module */
    uint32_t stored_count, waiting_count;
    uint64_t stored_size;
    bool releases_are_ranked;
};

#define CATALOG_ACCESSOR(name, type, pool)                                                         \
    static inline struct type *catalog_##name(const struct catalog *catalog, uint32_t number)      \
    {                                                                                              \
        return (struct type *)catalog->pool.records + number;                                      \
    }
CATALOG_ACCESSOR(entry, entry, reports)
CATALOG_ACCESSOR(stack, crash_stack, stacks)
CATALOG_ACCESSOR(group, group, groups)
CATALOG_ACCESSOR(release, release, releases)
CATALOG_ACCESSOR(bucket, bucket, buckets)
CATALOG_ACCESSOR(module, module, modules)

static inline const char *catalog_text(const struct catalog *catalog, uint32_t number)
{
    return pool_string(&catalog->texts, number);
}

/* Release it even after a failure. */
bool catalog_init(struct catalog *catalog, struct faultline_error *error);
void catalog_free(struct catalog *catalog);

/* Functions that add something give number 0 when memory runs out. This tells whether any has. */
bool catalog_check(struct catalog *catalog, struct faultline_error *error);

/* Returns the number of a report that is not absent, or 0. */
uint32_t catalog_find_report(const struct catalog *catalog, const char *id);

/* What is known about a report. Strings are printable. */
struct report_row {
    const char *id, *path; /* below the store's root */
    const char *product, *version;
    const char *terms; /* one a line; may be NULL */
    int64_t time;
    uint64_t size, analyzed_at;
    enum entry_state state;
    uint32_t stack; /* of an analyzed report */
    bool is_waiting;
};

/* Adds a report, or replaces the one with its id, and returns its number. */
uint32_t catalog_put_report(struct catalog *catalog, const struct report_row *row);
void catalog_remove_report(struct catalog *catalog, uint32_t number);
void catalog_mark_waiting(struct catalog *catalog, uint32_t number);

/* All but the terms. The strings last until something is added to the catalog. */
struct report_row catalog_get_report(const struct catalog *catalog, uint32_t number,
                                     char path[PATH_MAX]);

/* `stack` is that member of the analyzer's summary, and `hash` identifies it. */
uint32_t catalog_add_stack(struct catalog *catalog, const char *hash, const json_t *stack);

uint32_t catalog_add_bucket(struct catalog *catalog, uint32_t group, const char *product,
                            const char *version);
void catalog_add_dropped(struct catalog *catalog, uint32_t bucket, uint32_t time, uint32_t count);

/* A group leads to the one that it was merged into or, once it is empty, to the one that its
 * reports moved to. The first function takes one such step, or returns 0. The second takes them
 * all, to the group under which this one is shown. */
uint32_t catalog_next_group(const struct catalog *catalog, uint32_t group);
uint32_t catalog_resolve_group(const struct catalog *catalog, uint32_t group);

/* A version of a product, whose arrival is POOL_ABSENT if it has not been seen. Both arguments are
 * texts. */
struct version catalog_version(const struct catalog *catalog, uint32_t product, uint32_t version);

/* Numbers the releases from 1, by product and then from the oldest version. */
bool catalog_rank_releases(struct catalog *catalog);

#endif
