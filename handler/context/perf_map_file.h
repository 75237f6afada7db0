/* This process's /tmp/perf-PID.map. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CONTEXT_PERF_MAP_FILE_H
#define FAULTLINE_HANDLER_CONTEXT_PERF_MAP_FILE_H

#include "report/report.h"

/* Names the walked frames of generated code. The file is ignored unless it belongs to this user and
 * was written since this process started. */
void perf_map_file_read(struct report *report);

#endif
