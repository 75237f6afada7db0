#include "handler/signals/origin.h"

#include "base/memory.h"
#include "handler/arch/function_pointer.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/reserve.h"
#include "handler/signals/signal_set.h"
#include "handler/threads/thread_state.h"
#include "handler/walk/live_walk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

void (*libc_abort)(void) = abort;

struct abort_search {
    const struct fault *fault;
    bool found;
};

static void search_for_abort(void *argument)
{
    enum { ABORT_SIZE = 512, DEPTH = 6 };
    struct abort_search *search = argument;
    struct registers registers;
    uint64_t pcs[DEPTH];
    native_read_context(search->fault->context, &registers);
    size_t count = live_walk_self(&registers, native_cpu, pcs, DEPTH, &(bool){false});
    for (size_t i = 0; i < count; i++)
        search->found |= pcs[i] - function_pointer_code((uintptr_t)libc_abort) < ABORT_SIZE;
}

bool origin_is_abort(const struct fault *fault)
{
    struct abort_search search = {fault};
    if (fault->info->si_signo != SIGABRT || !fault_is_self_sent(fault))
        return false;
    int saved_errno = errno;
    crash_lock_acquire();
    signal_set mask = signal_set_mask(SIG_BLOCK, ALL_SIGNALS);
    /* A walk needs more stack than we may be on. */
    native_call_on_stack(search_for_abort, &search, reserve_crash_stack_top());
    crash_lock_release();
    signal_set_mask(SIG_SETMASK, mask);
    errno = saved_errno;
    return search.found;
}

static bool has_reaped_a_child(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_maxrss > 0;
}

bool origin_is_child(const struct fault *fault)
{
    return thread_state()->default_confirmed == fault->info->si_signo &&
           fault_is_self_sent(fault) && !fault_enclosing_call(fault) && has_reaped_a_child() &&
           !origin_is_abort(fault);
}

/* The kernel's first frame lies at the top of the alternate stack, and describes that stack. */
static ucontext_t *find_outer_context(const struct fault *fault, uintptr_t sp)
{
    const stack_t *stack = &fault->context->uc_stack;
    struct memory_probe probe = {0};
    uintptr_t at = ((uintptr_t)stack->ss_sp + stack->ss_size - sizeof(mcontext_t)) & -sizeof(long);
    for (stack_t found; at > sp && memory_read(&probe, at, &found, sizeof found); at -= sizeof at)
        if (found.ss_sp == stack->ss_sp && found.ss_size == stack->ss_size)
            return (ucontext_t *)(at - offsetof(ucontext_t, uc_stack));
    return NULL;
}

/* A handler that we cannot see, such as Python's faulthandler after dlopen(), may log a fault and
 * then raise its signal again for us. */
static void undo_reraise(struct fault *fault, siginfo_t *storage)
{
    uintptr_t sp = fault_stack_pointer(fault);
    if (!fault_is_self_sent(fault))
        return;
    *storage = (siginfo_t){.si_signo = fault->info->si_signo};
    ucontext_t *original = NULL;
    if (fault_alternate_stack_holds(fault, sp))
        original = find_outer_context(fault, sp);
    else if (thread_state()->given_up == storage->si_signo)
        original = fault->context; /* it was held pending until that handler returned */
    if (original && native_describe_fault(original, storage))
        *fault = (struct fault){storage, original};
}

static const struct handler_call *outer_call(const struct handler_call *call)
{
    return fault_call_is_above(call->outer, (uintptr_t)call) ? call->outer : NULL;
}

/* How many of the program's handlers the signal arose in. An intact record is no proof: the stack
 * may have grown past it again after its handler jumped away. */
static size_t count_enclosing_calls(const struct fault *fault, const struct handler_call *call)
{
    enum { DEPTH = 256 };
    struct registers registers;
    uint64_t pcs[DEPTH];
    native_read_context(fault->context, &registers);
    bool is_whole;
    size_t depth = live_walk_self(&registers, native_cpu, pcs, DEPTH, &is_whole), count = 0;
    const struct handler_call *next = call;
    for (size_t i = 0; i < depth && next; i++) {
        if (pcs[i] != cpu_code_address(native_cpu, (uintptr_t)next->return_address))
            continue;
        count++;
        next = outer_call(next);
    }
    /* Where the walk fails, a signal that is still blocked shows that its handler is running. */
    signal_set blocked = signal_set_load(&fault->context->uc_sigmask);
    return count > 0 || is_whole ? count : signal_set_has(blocked, call->number);
}

void origin_find(struct fault *fault, siginfo_t *storage)
{
    const struct handler_call *call = fault_enclosing_call(fault);
    for (size_t count = call ? count_enclosing_calls(fault, call) : 0; call && count > 0; count--) {
        *fault = call->fault;
        call = outer_call(call);
    }
    undo_reraise(fault, storage);
}
