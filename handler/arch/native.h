/* What the handler needs from the CPU that it runs on. One file in arch/ provides all of it, and
 * all of it is async-signal-safe. */
#ifndef FAULTLINE_HANDLER_ARCH_NATIVE_H
#define FAULTLINE_HANDLER_ARCH_NATIVE_H

#include "base/text.h"
#include "report/report.h"

#include <signal.h>

extern const struct cpu *const native_cpu;

void native_read_context(const ucontext_t *context, struct registers *registers);

/* The caller's pc, sp and preserved registers, as they are when this call has returned. */
void native_current_registers(struct registers *registers);

/* For a SIGSEGV or SIGBUS that the kernel raised. */
enum report_access native_fault_access(const ucontext_t *context, const siginfo_t *info);

/* Fills in the code and address of info->si_signo from the context alone, for a fault that went to
 * a handler without SA_SIGINFO. Fails if the context shows no such fault, or cannot tell. */
bool native_describe_fault(const ucontext_t *context, siginfo_t *info);

/* Makes the system call that raised SIGSYS fail with ENOSYS when the handler returns. */
void native_fail_syscall(ucontext_t *context);

/* Returns minus the error's number, and leaves errno alone. */
long native_syscall(long number, long a, long b, long c, long d);

/* `top` is the aligned end of the stack. */
void native_call_on_stack(void (*function)(void *), void *argument, void *top);

/* Zeroes the vector registers that a call may change. */
void native_clear_vector_registers(void);
/* The stack pointer with which the kernel entered a handler that has these arguments. NULL if the
 * return address shows that something else has called it. */
char *native_signal_frame(siginfo_t *info, ucontext_t *context, const void *return_address);

/* Corrects the pointers within a signal's frame, after a copy to an address `distance` higher. */
void native_move_context(ucontext_t *context, uintptr_t distance);

/* Jumps to the function as the kernel would to a handler with this frame. */
_Noreturn void native_enter_handler(void (*function)(void *), void *argument, void *frame,
                                    void *return_address);

/* Makes thread-local variables reachable again, where an overflow can have cut them off. */
void native_repair_thread_pointer(void);

/* Appends the processor's model, if that can be had cheaply. */
void native_cpu_model(struct text *model);

#endif
