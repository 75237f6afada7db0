/* What a report means: named frames, the likely cause and a signature.
 *
 * Strings made here are printable UTF-8 and never NULL unless noted; those of the report stay raw.
 * Everything lives in the report's arena, and the report must outlive its analysis. */
#ifndef FAULTLINE_ANALYSIS_ANALYSIS_H
#define FAULTLINE_ANALYSIS_ANALYSIS_H

#include "analysis/diagnosis/result.h"
#include "base/error.h"
#include "report/report.h"

#include <stdio.h>

/* All zero means: look in the usual local places, and go nowhere online. */
struct analysis_options {
    const char *dump_path; /* frames kept in its companion are used; may be NULL */
    const void *resolved;  /* or the bytes of such a companion, as from a bundle */
    size_t resolved_size;

    const char *const *symbol_paths; /* files and folders, ending in NULL; may be NULL */
    const char *sysroot;             /* may be NULL */
    int executable_fd;               /* the main program, already open; 0 for none */
    bool debuginfod;                 /* ask the servers that the user has configured */
    bool untrusted;                  /* open no file that the report names, nor any source file */
    bool frames_only;                /* say nothing that comes from memory or registers */
    bool crashed_thread_first;       /* leave the other threads to analysis_finish() */

    /* If not NULL, the files that one report opens are kept here for the next, which must have the
     * same options and be `untrusted`. The caller closes it with symbols_close(). */
    struct symbols **session;
};

/* A function on a stack. Inlined ones come before their host, and share its `machine` frame. */
struct analysis_frame {
    const struct frame *machine;
    const struct report_module *module; /* may be NULL */
    const char *function, *file;        /* NULL if unknown */
    uint32_t line;                      /* 0 if unknown */
    uint64_t identity; /* equal for the frames of one function, as far as that is known */
    bool inlined;
    bool is_jit;
    bool is_machinery; /* the C or C++ runtime on its way from a failure to the signal */
};

struct analysis_thread {
    const struct report_thread *thread;
    struct analysis_frame *frames; /* innermost first */
    size_t frame_count;
};

enum { SIGNATURE_SIZE = 17 }; /* 16 hex digits */

struct analysis {
    struct report *report;
    struct analysis_thread *threads;        /* one for each of the report's */
    struct analysis_thread *crashed_thread; /* may be NULL */
    struct diagnosis diagnosis;
    const struct analysis_frame *culprit; /* the frame that takes the blame; may be NULL */
    char signature[SIGNATURE_SIZE];       /* the same for one bug, across runs and rebuilds */
    const char *title;                    /* "null-dereference in parse" */

    struct analysis_options options;
    struct resolver *resolver;
};

/* Walks again the stacks that need it, which changes them in `report`, and names every frame.
 * Missing symbols are no failure. What the options point to must outlive the analysis. */
struct analysis *analysis_create(struct report *report, const struct analysis_options *options,
                                 struct faultline_error *error);

/* Resolves the threads that `crashed_thread_first` left out. */
bool analysis_finish(struct analysis *analysis, struct faultline_error *error);

/* Accepts NULL. Call it before report_free(). */
void analysis_free(struct analysis *analysis);

/* Writes the companion of options.dump_path, if there is one and it lacks something that is now
 * known, and then the user's symbol cache. */
bool analysis_save(const struct analysis *analysis, struct faultline_error *error);

/* Writes what the companion would hold. Fails if memory runs out or the stream has an error. */
bool analysis_write_resolved(const struct analysis *analysis, FILE *out,
                             struct faultline_error *error);

#endif
