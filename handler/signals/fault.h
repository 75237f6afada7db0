/* A signal, as a handler receives it. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_FAULT_H
#define FAULTLINE_HANDLER_SIGNALS_FAULT_H

#include "report/report.h"

#include <signal.h>

struct fault {
    siginfo_t *info;
    ucontext_t *context;
    /* Where the kernel's frame starts and what returns through it. The frame is NULL if another
     * handler has called ours. */
    char *frame;
    void *return_address;
};

/* Lives on the stack while a handler of the program's runs for a fatal signal. */
struct handler_call {
    const struct handler_call *self;
    int number;
    struct fault fault;
    struct handler_call *outer;
    const void *return_address; /* in every call stack that passes through this record */
    bool has_given_up;          /* it has restored the default action, or ours */
};

/* Whether the kernel raised it for an instruction, as opposed to anyone sending it. */
bool fault_is_from_cpu(const struct fault *fault);

/* Whether that instruction runs again when the handler returns. */
bool fault_is_retried(const struct fault *fault);

/* Whether this process sent it to itself, as raise() and abort() do. */
bool fault_is_self_sent(const struct fault *fault);

uintptr_t fault_stack_pointer(const struct fault *fault);
bool fault_alternate_stack_holds(const struct fault *fault, uintptr_t address);

/* Whether the record is intact, and on the stack not far above `sp`. */
bool fault_call_is_above(const struct handler_call *call, uintptr_t sp);

/* The handler that this thread is inside when its stack pointer is `sp`, or NULL. */
struct handler_call *fault_handler_call(uintptr_t sp);

/* Notes that the handler has restored the default action, or ours, for its signal. */
void fault_give_up(struct handler_call *call);

/* A handler that has given up may end with kill(), whose signal any thread can get. If this is
 * such a signal, returns the thread of that handler, and otherwise 0. */
pid_t fault_killer(const struct fault *fault);

/* The handler within which this signal seems to have arisen, or NULL. */
const struct handler_call *fault_enclosing_call(const struct fault *fault);

void fault_describe(const struct fault *fault, struct report_signal *signal);

#endif
