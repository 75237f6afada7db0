/* Reporting a fault, one thread at a time, and dying by it. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_CRASH_H
#define FAULTLINE_HANDLER_SIGNALS_CRASH_H

#include "handler/signals/fault.h"
#include "handler/signals/signal_set.h"

/* Has the signal end the process, as a rule just after the handler returns: a core dump then shows
 * the fault's own context. */
void crash_die(const struct fault *fault);

/* If the signal arose in a handler of another fault, that fault is the one reported. */
void crash_report_and_die(const struct fault *fault);
void crash_report_and_go_on(const struct fault *fault);

/* For a death without a signal, such as a sanitizer's exit: reports the caller, with signal number
 * 0, and returns. If a signal follows, it is not reported again. */
void crash_report_exit(void);

/* Reports the caller, with signal number 0, in a process that goes on. */
void crash_report_caller(void);

/* If this thread is making a report, gives the program's signal mask at the fault. */
bool crash_program_mask(signal_set *mask);

#endif
