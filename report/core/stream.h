/* Reading a core once from front to back, as from a pipe, in bounded memory. */
#ifndef FAULTLINE_REPORT_CORE_STREAM_H
#define FAULTLINE_REPORT_CORE_STREAM_H

#include "base/error.h"
#include "report/report.h"

/* Reads the descriptor to its end, decompressing zstd, xz or lz4. The report holds only the memory
 * that core_plan_make() chooses, and its time is now. Release it with report_free().
 *
 * If `is_privileged` is not NULL, it tells whether the program was set-uid or the like. Returns
 * NULL on failure. `name` is for messages. */
struct report *core_stream_load(int fd, const char *name, bool *is_privileged,
                                struct faultline_error *error);

#endif
