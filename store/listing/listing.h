/* A store's reports with their headlines, newest first. */
#ifndef FAULTLINE_STORE_LISTING_LISTING_H
#define FAULTLINE_STORE_LISTING_LISTING_H

#include "base/parallel.h"
#include "store/listing/headline.h"
#include "store/store.h"

struct listing_item {
    const struct store_entry *entry;
    struct headline headline;
    uint64_t duplicate_key; /* equal for reports that would get the same analysis; 0 if unknown */
};

struct listing {
    const char *root;       /* the caller's string */
    struct store_scan scan; /* its arena and the workers' arenas hold everything here */
    struct arena worker_arenas[PARALLEL_WORKER_LIMIT];
    struct listing_item *items;
    size_t count;
};

/* Reads a few bytes for each report. A file that is no report is listed as "unreadable". Close the
 * listing even after a failure. */
bool listing_open(struct listing *listing, const char *root, struct faultline_error *error);
void listing_close(struct listing *listing);

/* Calls `format` for every item, on several CPUs, and returns the results in the items' order, or
 * NULL if memory ran out. The arena that it is given lasts until the listing is closed. */
typedef const char *listing_formatter(struct arena *arena, const struct listing_item *item);
const char **listing_format_items(struct listing *listing, listing_formatter *format);

/* Reads the start of a report's companion, and returns how much there was: 0 if it has none. */
size_t listing_read_companion(const struct store_entry *entry, enum store_companion companion,
                              char *bytes, size_t capacity);

/* What the uploader noted: the server's id for a sent report, or why another was not delivered. It
 * is printable, and may be "". */
const char *listing_read_upload_note(struct arena *arena, const struct store_entry *entry);

/* All zero matches every report. Letter case does not matter. */
struct listing_filter {
    const char *product, *version;  /* the whole text */
    const char *cause;              /* part of the diagnosis's kind, or of the signal's name */
    const char *frame;              /* part of the top frame */
    const char *signature;          /* its start */
    const char *const *annotations; /* KEY=VALUE, in its exact case; ends in NULL, may be NULL */
    unsigned states;                /* bit N selects store_state N */
    uint64_t since;
    bool has_before;
    uint64_t before;
};

/* These drop the items that do not match. The first applies the tests that need no analysis, and
 * the second those of the cause, the frame and the signature. */
void listing_filter_by_summary(struct listing *listing, const struct listing_filter *filter);
void listing_filter_by_analysis(struct listing *listing, const struct listing_filter *filter);

/* The same for the annotations. It reads each report that is left. */
void listing_filter_by_annotations(struct listing *listing, const struct listing_filter *filter);

/* The reports of one signature, newest first. */
struct listing_group {
    const struct listing_item *items;
    size_t count;
    const struct listing_group *paths; /* the same reports by call path, largest first */
    size_t path_count;
};

/* Sorts the items by signature, and returns their groups, largest first, or NULL on failure. */
struct listing_group *listing_group(struct listing *listing, size_t *count,
                                    struct faultline_error *error);

#endif
