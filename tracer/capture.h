/* A report of a process that goes on running. */
#ifndef FAULTLINE_TRACER_CAPTURE_H
#define FAULTLINE_TRACER_CAPTURE_H

#include "tracer/snapshot/snapshot.h"

#include <limits.h>

/* Stores it below `root`, and gives its path. After a success, call snapshot_end(). After a failure
 * the caller must exit, since only that is sure to let go of the process. */
bool capture_process(struct snapshot *snapshot, pid_t pid, const char *root, char path[PATH_MAX],
                     struct faultline_error *error);

#endif
