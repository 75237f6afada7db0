#ifndef FAULTLINE_HANDLER_PROCESS_H
#define FAULTLINE_HANDLER_PROCESS_H

#include "handler/capture.h"

/* What the minidump's first stage says of the machine. Async-signal-safe. */
void process_describe_kernel(struct report *report);

#endif
