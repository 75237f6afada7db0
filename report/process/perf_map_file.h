/* Finding a process's perf map. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_PERF_MAP_FILE_H
#define FAULTLINE_REPORT_PROCESS_PERF_MAP_FILE_H

#include "report/report.h"

#include <sys/types.h>

/* Names the walked frames from ROOT/tmp/perf-PID.map, if the process has written that. `proc` is
 * its folder in /proc, and `uid` its effective user. */
void perf_map_file_read(struct report *report, const char *proc, const char *root, uid_t uid);

#endif
