/* The functions and lines at a report's addresses: those kept with it, then those in local files.
 */
#ifndef FAULTLINE_ANALYSIS_RESOLVER_H
#define FAULTLINE_ANALYSIS_RESOLVER_H

#include "analysis/analysis.h"

struct place {
    const char *function, *file; /* printable, or NULL */
    uint32_t line;
};

struct location {
    struct range range;   /* of the one byte that was looked up */
    struct place *places; /* inlined functions, then their host; none if nothing is known */
    size_t place_count;
    bool in_use; /* by a frame; one that was kept may no longer be */
};

struct resolver_module {
    bool settled;        /* its locations came from complete debug information */
    const char *problem; /* what is missing and how to get it; may be NULL */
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
    bool has_companion;          /* a file of kept frames exists, readable or not */
    bool improved;               /* more is known than the companion holds */
    struct inspector *inspector; /* NULL until a thread is inspected */
};

struct resolver *resolver_open(struct report *report, const struct analysis_options *options,
                               struct faultline_error *error);
void resolver_close(struct resolver *resolver);

/* Looks up the frames of these threads. Fails only if memory ran out. */
bool resolver_look_up(struct resolver *resolver, const struct report_thread *threads, size_t count);

/* Notes what is missing now of the files for a thread's frames, even if their names were kept. */
void resolver_check_files(struct resolver *resolver, const struct analysis_thread *thread);

/* Returns NULL for an address that was not looked up, or lies in no module. */
struct location *resolver_find(const struct resolver *resolver, uint64_t address);

/* Whether the user has said where this report's files are. */
bool resolver_has_given_files(const struct resolver *resolver);

#endif
