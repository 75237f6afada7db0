#ifndef FAULTLINE_HANDLER_CONTEXT_ATTACHMENTS_H
#define FAULTLINE_HANDLER_CONTEXT_ATTACHMENTS_H

#include "base/memory.h"
#include "report/report.h"

/* Copies the attached files and memory into the report. Async-signal-safe. */
void attachments_read(struct report *report, struct memory_probe *probe);

#endif
