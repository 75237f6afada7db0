#ifndef FAULTLINE_HANDLER_CAPTURE_ABORT_MESSAGE_H
#define FAULTLINE_HANDLER_CAPTURE_ABORT_MESSAGE_H

#include "base/memory.h"
#include "report/report.h"

/* Async-signal-safe. */
void abort_message_read(struct report *report, struct memory_probe *probe);

/* The address of glibc's __abort_msg, which start-up looks for; NULL with other C libraries. */
extern const void *abort_message_variable;

#endif
