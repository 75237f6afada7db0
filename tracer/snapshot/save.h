/* Putting a finished snapshot into the store. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_SAVE_H
#define FAULTLINE_TRACER_SNAPSHOT_SAVE_H

#include "tracer/snapshot/snapshot.h"

#include <limits.h>

/* Writes the report to the folder that the handler would choose, within that folder's quota. */
bool save_report(const struct snapshot *snapshot, const char *root, char path[PATH_MAX],
                 struct faultline_error *error);

#endif
