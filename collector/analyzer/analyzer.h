/* Running faultline-analyze, so that the server's own process never symbolizes an upload. */
#ifndef FAULTLINE_COLLECTOR_ANALYZER_ANALYZER_H
#define FAULTLINE_COLLECTOR_ANALYZER_ANALYZER_H

#include "base/error.h"
#include "collector/options.h"

#include <stddef.h>

struct analyzer {
    const struct collector_options *options;
    int stop_fd; /* ends every run once it is readable */
};

enum analyzer_outcome {
    ANALYZER_DONE,
    ANALYZER_FAILED,  /* on a report: it was unreadable, or passed a limit */
    ANALYZER_NOT_RUN, /* through no fault of a report */
};

/* `format` is one of analyze_file()'s. *output is a file with all that was written, even before a
 * failure, for the caller to close; or -1 with ANALYZER_NOT_RUN. */
enum analyzer_outcome analyzer_run(const struct analyzer *analyzer, const char *format,
                                   const char *const *paths, size_t count, int *output,
                                   struct faultline_error *error);

#endif
