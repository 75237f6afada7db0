/* A fatal signal, as a handler receives it. */
#ifndef FAULTLINE_HANDLER_SIGNALS_FAULT_H
#define FAULTLINE_HANDLER_SIGNALS_FAULT_H

#include "report/report.h"

#include <signal.h>

struct fault {
    siginfo_t info;
    ucontext_t *context;
};

/* All async-signal-safe. */

/* Whether the kernel raised it for an instruction, as opposed to anyone sending it. */
bool fault_is_from_cpu(const struct fault *fault);

/* Whether that instruction runs again when the handler returns. */
bool fault_is_retried(const struct fault *fault);

/* Whether this process sent it to itself, as raise() and abort() do. */
bool fault_is_self_sent(const struct fault *fault);

uintptr_t fault_stack_pointer(const struct fault *fault);
bool fault_alternate_stack_holds(const struct fault *fault, uintptr_t address);

/* A handler installed after ours, such as Python's faulthandler, may log a fault and then raise
 * its signal again for us. This turns such a signal back into the fault. */
void fault_undo_reraise(struct fault *fault);

void fault_describe(const struct fault *fault, struct report_signal *signal);

#endif
