/* The steps from "a crash is to be reported" to the stored, printed and uploaded report. */
#ifndef FAULTLINE_HANDLER_CAPTURE_CRASH_REPORT_H
#define FAULTLINE_HANDLER_CAPTURE_CRASH_REPORT_H

#include "base/arena.h"
#include "handler/api/settings.h"
#include "report/report.h"

#include <signal.h>

/* Reports the signal as a crash of the calling thread, and leaves the other threads parked. Call it
 * within guard_enter(), with the crash lock held. `is_fatal` says that the process dies next.
 * Async-signal-safe. */
void crash_report_write(const struct settings *settings, const struct report_signal *signal,
                        const ucontext_t *context, bool is_fatal, struct arena *arena);

#endif
