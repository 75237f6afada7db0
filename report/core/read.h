/* Reading an ELF core file, the kernel's or gdb's, of any word size and byte order. */
#ifndef FAULTLINE_REPORT_CORE_READ_H
#define FAULTLINE_REPORT_CORE_READ_H

#include "base/error.h"
#include "report/report.h"

/* Fills an empty report, which then points into `bytes`. A cut-off core is read as far as it goes,
 * and report->damage says so. `name` is for messages. */
bool core_read(struct report *report, const uint8_t *bytes, size_t size, const char *name,
               struct faultline_error *error);

#endif
