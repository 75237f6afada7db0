/* Sending attachments once. Servers and people want them as files of their own, so a minidump that
 * travels with those files keeps only their names and sizes. The receiver puts them back. */
#ifndef FAULTLINE_REPORT_DETACH_H
#define FAULTLINE_REPORT_DETACH_H

#include "report/report.h"

/* Small attachments are not worth rewriting a dump, and another tool's dump is never rewritten. */
bool report_should_detach(const struct report *report);

/* Returns a shallow copy of the report with all attachments detached, for minidump_write(). */
struct report report_detach(const struct report *report);

/* Adds a file that came with the dump to the attachments. The files come in order, so one that has
 * the size of the next detached attachment is that attachment, and takes its name and address.
 * The bytes must outlive the report. Returns false if memory runs out. */
bool report_attach(struct report *report, struct report_attachment file);

#endif
