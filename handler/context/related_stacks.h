/* The stacks that the opt-in libraries recorded before the crash. */
#ifndef FAULTLINE_HANDLER_CONTEXT_RELATED_STACKS_H
#define FAULTLINE_HANDLER_CONTEXT_RELATED_STACKS_H

#include "base/memory.h"
#include "report/report.h"

/* Async-signal-safe, but it trusts those libraries' memory: call it in a guarded step. */
void related_stacks_read(struct report *report, struct memory_probe *probe);

#endif
