/* Names of generated code from a perf map, the file that Node, the JVM, .NET and Python can write
 * for profilers. Each line is "START SIZE NAME", with the numbers in hex. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PERF_MAP_H
#define FAULTLINE_REPORT_PERF_MAP_H

#include "report/report.h"

/* Adds a code name for each walked frame that is in no module and has no name yet. Of two lines for
 * one address the later wins, since runtimes reuse memory. The search ends at `deadline`, on
 * CLOCK_MONOTONIC, and the report then says so. */
void perf_map_name_frames(struct report *report, int fd, uint64_t file_size, uint64_t deadline);

#endif
