/* Resolving a report's addresses to functions and lines: first from its .resolved companion, and
 * then from the symbol files on this machine. */
#ifndef FAULTLINE_ANALYSIS_RESOLVER_H
#define FAULTLINE_ANALYSIS_RESOLVER_H

#include "analysis/frames.h"
#include "analysis/grouping/evidence.h"
#include "analysis/options.h"
#include "base/error.h"

struct source_position {
    const char *function, *file; /* printable, or NULL */
    uint32_t line;
    const char *short_name;
    struct frame_caveats caveats;
};

struct location {
    struct range range;                /* of the one byte that was looked up */
    struct source_position *positions; /* innermost inlined first; none if nothing is known */
    size_t position_count;
    bool in_use; /* by a frame; one from the companion may not be, after a new walk */
};

struct resolver_module {
    bool is_complete;    /* its locations came from complete debug information */
    bool was_complete;   /* so did those in the companion, which need no second look-up */
    const char *problem; /* what is missing and how to get it; may be NULL */
};

/* What a signature holds of the cause, or of the fingerprint that stands for cause and culprit. */
struct cause_key {
    uint64_t hash; /* 0 if unknown */
    bool is_fingerprint;
};

struct resolver {
    struct report *report;
    const struct analysis_options *options;
    struct symbols *symbols;
    struct resolver_module *modules; /* one for each of the report's */
    struct location *locations;      /* sorted; grows through ARENA_APPEND */
    size_t location_count;
    bool *walked_again; /* for each thread: its stack is no longer the dump's */
    const char *resolved_cause, *resolved_signature; /* NULL unless a companion was read */
    uint64_t resolved_stamp; /* of the rules that it was grouped by; 0 if it has no short names */
    struct evidence evidence;
    struct evidence tail_call; /* into a function that was passed over for its name or a rule */
    struct cause_key cause_key;
    bool has_companion;          /* a .resolved file exists, readable or not */
    bool has_new_results;        /* more is known than the companion holds */
    struct inspector *inspector; /* NULL until a thread is inspected */
};

struct resolver *resolver_open(struct report *report, const struct analysis_options *options,
                               struct faultline_error *error);
void resolver_close(struct resolver *resolver);

/* Looks up the frames of these threads. Fails only if memory ran out. */
bool resolver_look_up(struct resolver *resolver, const struct report_thread *threads, size_t count);

/* Fills thread->frames from what has been looked up. Fails only if memory ran out. */
bool resolver_build_frames(const struct resolver *resolver, struct analysis_thread *thread);

/* Notes what is missing now of the files for a thread's frames, even if they were resolved before.
 */
void resolver_check_files(struct resolver *resolver, const struct analysis_thread *thread);

/* Returns NULL for an address that was not looked up, or lies in no module. */
struct location *resolver_find(const struct resolver *resolver, uint64_t address);

#endif
