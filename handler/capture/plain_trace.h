#ifndef FAULTLINE_HANDLER_CAPTURE_PLAIN_TRACE_H
#define FAULTLINE_HANDLER_CAPTURE_PLAIN_TRACE_H

#include "base/memory.h"
#include "report/report.h"

/* Prints the cause and the crashed thread's frames on stderr, with the names that the modules'
 * symbol tables have. Async-signal-safe, but run it as a guarded step. */
void plain_trace_print(struct report *report, struct memory_probe *probe);

#endif
