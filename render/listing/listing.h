/* A store's reports with their headlines, newest first. */
#ifndef FAULTLINE_RENDER_LISTING_LISTING_H
#define FAULTLINE_RENDER_LISTING_LISTING_H

#include "analysis/headline.h"
#include "render/printer.h"
#include "store/store.h"
#include "symbolizer/parallel.h"

struct listing_item {
    const struct store_entry *entry;
    struct headline headline;
    const char *line;  /* the text that a list's writer has prepared for it */
    uint64_t likeness; /* equal for reports that one analysis explains; 0 if none is known to be */
};

struct listing {
    struct store_listing listing; /* its arena, and the next, hold the rest */
    struct arena worker_arenas[PARALLEL_WORKER_LIMIT];
    struct listing_item *items;
    size_t count;
};

/* Reads a few bytes for each report. A file that is no report is listed as "unreadable". Close the
 * listing even after a failure. */
bool listing_open(struct listing *listing, const char *root, struct faultline_error *error);
void listing_close(struct listing *listing);

/* Gives a cause and a signature to reports that have no resolved frames yet, newest first, with
 * at most `limit` analyses. Repeats of a crash share one. */
bool listing_analyze(struct listing *listing, size_t limit, struct faultline_error *error);

/* Calls `visit` for every item, on several CPUs, with an arena that lasts until the listing is
 * closed. Fails if one of those ran out. */
bool listing_visit(struct listing *listing, void (*visit)(struct arena *, struct listing_item *));

/* Reads the start of a report's companion, and returns how much there was: 0 if it has none. */
size_t listing_read_companion(const struct store_entry *entry, enum store_companion companion,
                              char *bytes, size_t capacity);

/* What the uploader noted: the server's id for a sent report, or why another was not delivered. It
 * is printable, and may be "". */
const char *listing_read_delivery(struct arena *arena, const struct store_entry *entry);

/* All zero keeps everything. Letter case does not matter. */
struct listing_filter {
    const char *product, *version; /* all of it */
    const char *cause;             /* part of the diagnosis's kind, or of the signal's name */
    const char *frame;             /* part of the top frame */
    const char *signature;         /* its start */
    unsigned states;               /* bit N keeps store_state N */
    uint64_t since;
    bool has_before;
    uint64_t before;
};

/* Drops the items that do not match, and analyzes those that it must to know. */
bool listing_select(struct listing *listing, const struct listing_filter *filter,
                    struct faultline_error *error);

/* The reports of one signature, newest first. */
struct listing_group {
    const struct listing_item *items;
    size_t count;
};

/* Reorders the items, and returns their groups, largest first; NULL on failure. */
struct listing_group *listing_group(struct listing *listing, size_t *count,
                                    struct faultline_error *error);

/* Tables for people, and JSON as docs/json.md describes it. */
void listing_write_table(struct listing *listing, struct printer *printer);
void listing_write_json(struct listing *listing, struct printer *printer);
void listing_write_group_table(struct listing *listing, const struct listing_group *groups,
                               size_t count, struct printer *printer);
void listing_write_group_json(const struct listing_group *groups, size_t count,
                              struct printer *printer);

#endif
