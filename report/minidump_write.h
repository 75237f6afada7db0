/* Writing a report as a minidump. Async-signal-safe if the report's arena is. */
#ifndef FAULTLINE_REPORT_MINIDUMP_WRITE_H
#define FAULTLINE_REPORT_MINIDUMP_WRITE_H

#include "base/error.h"
#include "report/report.h"

/* Writes the whole report, frames included, to an empty seekable file. To write less of a loaded
 * report, clear those fields first: memory_count, a thread's registers.known, and so on. */
bool minidump_write(const struct report *report, int fd, struct faultline_error *error);

#endif
