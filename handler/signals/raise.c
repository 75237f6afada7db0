#include "handler/signals/raise.h"

#include "handler/arch/function_pointer.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/reserve.h"
#include "handler/signals/signal_set.h"
#include "handler/threads/thread_state.h"
#include "handler/walk/live_walk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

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
    size_t count = live_walk_self(&registers, native_cpu, pcs, DEPTH);
    for (size_t i = 0; i < count; i++)
        search->found |= pcs[i] - function_pointer_code((uintptr_t)abort) < ABORT_SIZE;
}

bool raise_is_from_abort(const struct fault *fault)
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

bool raise_repeats_a_child(const struct fault *fault)
{
    return thread_state()->default_confirmed == fault->info->si_signo &&
           fault_is_self_sent(fault) && !fault_interrupted(fault) && has_reaped_a_child() &&
           !raise_is_from_abort(fault);
}
