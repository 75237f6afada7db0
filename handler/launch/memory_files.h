/* Libraries that were loaded from memfd_create() files, which only this process can open.
 * Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_MEMORY_FILES_H
#define FAULTLINE_HANDLER_LAUNCH_MEMORY_FILES_H

#include "report/report.h"

/* Finds up to `limit` descriptors that are still open on such files, and returns their number. They
 * stay the application's. */
size_t memory_files_find(const struct report *report, int *descriptors, size_t limit);

#endif
