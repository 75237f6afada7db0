/* Reading a core once from front to back, as from a pipe, in bounded memory. */
#ifndef FAULTLINE_REPORT_CORE_STREAM_H
#define FAULTLINE_REPORT_CORE_STREAM_H

#include "base/error.h"
#include "report/report.h"

struct core_traits;

/* Reads the descriptor to its end, decompressing zstd, xz or lz4. The report holds only the memory
 * that core_plan_make() chooses, and its time is now. Release it with report_free().
 *
 * `traits` may be NULL. Returns NULL on failure. `name` is for messages. */
struct report *core_stream_load(int fd, const char *name, struct core_traits *traits,
                                struct faultline_error *error);

#endif
