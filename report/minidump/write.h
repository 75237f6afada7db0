/* Writing a report as a minidump. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_MINIDUMP_WRITE_H
#define FAULTLINE_REPORT_MINIDUMP_WRITE_H

#include "report/minidump/output.h"

/* Writes the whole report, frames included, to an empty seekable file. To write less of a loaded
 * report, clear those fields first: memory_count, a thread's registers.known, and so on. */
bool minidump_write(const struct report *report, int fd, struct faultline_error *error);

/* Its three stages, each to be called once. The handler commits the first before it runs the walker
 * or the application's code, so that a failure there still leaves a valid file. */
void minidump_write_process(struct minidump_output *output, const struct report *report);
void minidump_write_frames(struct minidump_output *output, const struct report *report);
void minidump_write_context(struct minidump_output *output, const struct report *report);

/* Overwrites with zeros what the first stage wrote of a range of memory, by output_erase(). */
void minidump_erase_memory(struct minidump_output *output, const struct report *report,
                           struct range range);

/* The part of the first stage that no standard stream has room for. */
void minidump_write_facts(struct minidump_output *output, const struct report *report);

#endif
