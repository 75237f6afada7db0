#include "handler/signals/fault.h"

#include "base/macros.h"
#include "base/memory.h"
#include "handler/arch/native.h"
#include "handler/threads/thread_state.h"
#include "report/process/facts.h"

#include <stdatomic.h>
#include <unistd.h>

static atomic_int given_up_by[SIGSYS + 1];

bool fault_is_from_cpu(const struct fault *fault)
{
    bool is_advisory = fault->info->si_signo == SIGBUS && fault->info->si_code == BUS_MCEERR_AO;
    return fault->info->si_code > 0 && !is_advisory;
}

bool fault_is_retried(const struct fault *fault)
{
    return fault_is_from_cpu(fault) && fault->info->si_signo != SIGTRAP &&
           fault->info->si_signo != SIGSYS;
}

bool fault_is_self_sent(const struct fault *fault)
{
    return fault->info->si_code <= 0 && fault->info->si_pid == getpid();
}

uintptr_t fault_stack_pointer(const struct fault *fault)
{
    struct registers registers;
    native_read_context(fault->context, &registers);
    return (uintptr_t)registers.value[native_cpu->sp];
}

bool fault_alternate_stack_holds(const struct fault *fault, uintptr_t address)
{
    const stack_t *stack = &fault->context->uc_stack;
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

/* A handler that jumps away leaves its record behind, below the stack pointer or overwritten. */
bool fault_call_is_above(const struct handler_call *call, uintptr_t sp)
{
    uintptr_t at = (uintptr_t)call;
    return at > sp && at - sp < MIB && memory_is_writable(at) && call->self == call;
}

struct handler_call *fault_handler_call(uintptr_t sp)
{
    struct handler_call *call = thread_state()->handler_call;
    return fault_call_is_above(call, sp) ? call : NULL;
}

void fault_give_up(struct handler_call *call)
{
    call->has_given_up = true;
    given_up_by[call->number] = thread_id();
}

pid_t fault_killer(const struct fault *fault)
{
    bool is_kill = fault->info->si_code == SI_USER && fault_is_self_sent(fault);
    return is_kill ? given_up_by[fault->info->si_signo] : 0;
}

const struct handler_call *fault_enclosing_call(const struct fault *fault)
{
    uintptr_t sp = fault_stack_pointer(fault);
    const struct handler_call *call = fault_handler_call(sp);
    bool is_inside = call && fault_alternate_stack_holds(fault, (uintptr_t)call) ==
                                 fault_alternate_stack_holds(fault, sp);
    return is_inside ? call : NULL;
}

void fault_describe(const struct fault *fault, struct report_signal *signal)
{
    const siginfo_t *info = fault->info;
    *signal = process_describe_signal(info);
    if (info->si_code > 0 && (info->si_signo == SIGSEGV || info->si_signo == SIGBUS))
        signal->access = native_fault_access(fault->context, info);
}
