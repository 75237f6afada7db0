/* Putting a core file or a minidump into the store. */
#ifndef FAULTLINE_ANALYSIS_IMPORT_H
#define FAULTLINE_ANALYSIS_IMPORT_H

#include "analysis/analysis.h"
#include "report/condense.h"

#include <limits.h>

struct import_options {
    const char *root; /* of the store */
    struct analysis_options analysis;
    struct condense_options condense;
    uint64_t time; /* of the crash; 0 to take it from the file */
    int signal;    /* for a core that names none; may be 0 */
};

struct import_result {
    char id[REPORT_ID_SIZE];
    char path[PATH_MAX];
    bool was_stored; /* by an earlier import, whose report is left as it is */
};

/* Walks and resolves the stacks while all of the file's memory is available, and stores them in a
 * small minidump. The file itself is only read. A core may also be compressed, or come from a pipe,
 * and
 * "-" is standard input. */
bool import_file(const char *path, const struct import_options *options,
                 struct import_result *result, struct faultline_error *error);

/* The part of that between loading and storing: it analyzes the report, and then cuts it down.
 * Returns NULL on failure. */
struct analysis *import_analyze(struct report *report, const struct import_options *options,
                                struct faultline_error *error);

#endif
