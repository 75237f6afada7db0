/* What a logging library or a runtime said just before it ended the program. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_MESSAGE_FATAL_MESSAGE_H
#define FAULTLINE_HANDLER_MESSAGE_FATAL_MESSAGE_H

#include "base/memory.h"
#include "report/report.h"

/* Sets report->abort_message, unless the C library has. Call it in the crashed thread, once that
 * has been walked. */
void fatal_message_read(struct report *report, struct memory_probe *probe);

#endif
