/* What a report means: resolved frames, the likely cause and a signature.
 *
 * Strings made here are printable UTF-8 and never NULL unless noted; those of the report stay raw.
 * Everything lives in the report's arena, and the report must outlive its analysis. */
#ifndef FAULTLINE_ANALYSIS_ANALYSIS_H
#define FAULTLINE_ANALYSIS_ANALYSIS_H

#include "analysis/diagnosis/result.h"
#include "analysis/frames.h"
#include "analysis/options.h"
#include "base/error.h"

#include <stdio.h>

enum { SIGNATURE_SIZE = 17 /* 16 hex digits */, CALL_PATH_TEXT_LIMIT = 256 };

struct analysis {
    struct report *report;
    struct analysis_thread *threads;                     /* one for each of the report's */
    struct analysis_thread *crashed_thread;              /* may be NULL */
    struct analysis_thread *related[RELATED_ROLE_COUNT]; /* NULL where the report's are */
    struct diagnosis diagnosis;
    const struct analysis_frame *culprit; /* the frame most likely to hold the bug; may be NULL */
    char signature[SIGNATURE_SIZE];       /* the same for one bug, across runs and rebuilds */
    const char *title;                    /* the fingerprint, or "null-dereference in parse" */
    const char *fingerprint;              /* "" if the report has none, or only its frames */
    const char *call_path;                /* the culprit and its callers: "parse < load < main" */
    char call_path_key[SIGNATURE_SIZE];   /* a hash of that, before it was cut to fit */
    uint64_t rules_stamp;                 /* of the grouping rules that were applied */

    struct analysis_options options;
    struct resolver *resolver;
};

/* Walks again the stacks that need it, which changes them in `report`, and resolves every frame.
 * Missing symbols are not an error. What the options point to must outlive the analysis. */
struct analysis *analysis_create(struct report *report, const struct analysis_options *options,
                                 struct faultline_error *error);

/* Resolves the threads that `crashed_thread_first` left out. */
bool analysis_finish(struct analysis *analysis, struct faultline_error *error);

/* Accepts NULL. Call it before report_free(). */
void analysis_free(struct analysis *analysis);

/* Saves the resolved frames beside options.dump_path, if that is set and more is known now than
 * its companion holds. Then saves the user's symbol cache. */
bool analysis_save(const struct analysis *analysis, struct faultline_error *error);

/* Writes what the companion would hold. Fails if memory runs out or the stream has an error. */
bool analysis_write_resolved(const struct analysis *analysis, FILE *out,
                             struct faultline_error *error);

#endif
