/* Reading a minidump, whoever wrote it. */
#ifndef FAULTLINE_REPORT_MINIDUMP_READ_H
#define FAULTLINE_REPORT_MINIDUMP_READ_H

#include "base/error.h"
#include "report/report.h"

/* Fills an empty report, which then points into the bytes. `name` is for messages. */
bool minidump_read(struct report *report, const uint8_t *bytes, size_t size, const char *name,
                   struct faultline_error *error);

#endif
