/* Reading a report from a minidump, ours or another tool's, or from an ELF core file. */
#ifndef FAULTLINE_REPORT_LOAD_H
#define FAULTLINE_REPORT_LOAD_H

#include "base/error.h"
#include "report/report.h"

/* A damaged file loads as far as it is readable, and report->damage says what is not. One with
 * nothing readable fails with FAULTLINE_ERROR_FORMAT. Each returns NULL on failure. */
struct report *report_load(const char *path, struct faultline_error *error);

/* `name` is for messages. The descriptor stays the caller's. */
struct report *report_load_descriptor(int fd, const char *name, struct faultline_error *error);

/* The bytes must outlive the report. */
struct report *report_load_bytes(const void *bytes, size_t size, const char *name,
                                 struct faultline_error *error);

/* The first and last steps of loading, for a reader of another source. The report starts empty. */
struct report *report_create(struct faultline_error *error);
bool report_finish_loading(struct report *report, struct faultline_error *error);

/* Accepts NULL. */
void report_free(struct report *report);

#endif
