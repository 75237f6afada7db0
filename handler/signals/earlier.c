#include "handler/signals/earlier.h"

#include "base/macros.h"
#include "base/memory.h"
#include "handler/arch/function_pointer.h"
#include "handler/arch/native.h"
#include "handler/capture/live_walk.h"
#include "handler/kernel.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/guard.h"
#include "handler/signals/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A handler may return again and again while it waits for another thread to make the repair. */
#define PATIENCE SECOND
enum { FREE_RETRIES = 3 };

/* Lives on the stack while an earlier handler runs. One that jumps away leaves it stale. */
struct call {
    const struct call *self;
    struct fault fault;
};

static SAFE_THREAD_LOCAL const struct call *current_call;
static SAFE_THREAD_LOCAL struct {
    uint64_t fingerprint, left_at, waited;
    unsigned count;
} retries;

bool earlier_is_running(void)
{
    return current_call != NULL;
}

bool earlier_handler_exists(int number)
{
    void (*handler)(int) = signals_earlier_action(number)->sa_handler;
    return handler != SIG_DFL && handler != SIG_IGN;
}

const struct fault *earlier_interrupted_fault(const struct fault *fault)
{
    uintptr_t call = (uintptr_t)current_call, sp = fault_stack_pointer(fault), self;
    bool is_inside =
        call > sp && call - sp < MIB &&
        fault_alternate_stack_holds(fault, call) == fault_alternate_stack_holds(fault, sp) &&
        memory_read(&(struct memory_probe){0}, call, &self, sizeof self) && self == call;
    return is_inside ? &current_call->fault : NULL;
}

/* Such a handler, like Python's faulthandler, ends by restoring the default and raising the signal.
 * Unless it is held pending, the process dies there. Handlers that recover need SA_NODEFER
 * honoured, but they do not claim SIGABRT too. */
static bool is_crash_logger(const struct sigaction *action)
{
    return action->sa_handler == signals_earlier_action(SIGABRT)->sa_handler &&
           action->sa_flags & SA_ONSTACK && !((unsigned)action->sa_flags & SA_RESETHAND);
}

static void call_as_the_kernel_would(const struct sigaction *action, struct fault *fault)
{
    int number = fault->info.si_signo;
    sigset_t mask = action->sa_mask, our_mask;
    if (!(action->sa_flags & SA_NODEFER) || is_crash_logger(action))
        sigaddset(&mask, number);
    for (size_t i = 0; i < KERNEL_SIGSET_SIZE; i++)
        ((char *)&mask)[i] |= ((const char *)&fault->context->uc_sigmask)[i];

    struct call call = {&call, *fault};
    const struct call *outer = current_call;
    current_call = &call;
    kernel_mask_signals(SIG_SETMASK, &mask, &our_mask);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, &fault->info, fault->context);
    else
        action->sa_handler(number);
    kernel_mask_signals(SIG_SETMASK, &our_mask, NULL);
    current_call = outer;
}

/* What the handler installs in passing, the default above all, becomes the earlier action. */
static void call_and_stay_in_front(struct sigaction *earlier, struct fault *fault)
{
    int number = fault->info.si_signo, interrupted_errno = errno;
    struct sigaction action = *earlier, before, after;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        earlier->sa_handler = SIG_DFL;
    sigaction(number, NULL, &before);
    errno = interrupted_errno;
    call_as_the_kernel_would(&action, fault);
    sigaction(number, NULL, &after);
    if (after.sa_handler != before.sa_handler) {
        *earlier = after;
        sigaction(number, &before, NULL);
    }
}

static uint64_t fingerprint(const struct fault *fault)
{
    struct registers registers = {0};
    native_read_context(fault->context, &registers);
    return text_hash((uintptr_t)fault->info.si_addr, &registers, sizeof registers);
}

static bool access_works_now(const struct fault *fault)
{
    struct report_signal signal;
    fault_describe(fault, &signal);
    if (signal.access == ACCESS_WRITE)
        return memory_is_writable(signal.address);
    return (signal.number == SIGSEGV || signal.number == SIGBUS) &&
           signal.access != ACCESS_EXECUTE && signal.code != SEGV_PKUERR &&
           memory_readable_size(&(struct memory_probe){0}, signal.address, 1) == 1;
}

bool earlier_is_retrying(const struct fault *fault)
{
    return retries.fingerprint == fingerprint(fault) &&
           clock_read(CLOCK_MONOTONIC) - retries.left_at < PATIENCE / 4;
}

/* Only the retry can show that a fault was repaired. One that keeps coming straight back, the same
 * in every register, was not. */
static bool may_retry(const struct fault *fault, uint64_t fingerprint_before, bool is_retry)
{
    if (!is_retry || fingerprint(fault) != fingerprint_before || access_works_now(fault)) {
        retries.count = 0;
        retries.waited = 0;
    } else if (++retries.count > FREE_RETRIES) {
        uint64_t pause = MAX(retries.waited / 2, 20 * MICROSECOND);
        atomic_int never_woken = 0;
        kernel_wait(&never_woken, 0, pause); /* nanosleep() could cancel the thread */
        retries.waited += pause;
    }
    retries.fingerprint = fingerprint_before;
    retries.left_at = clock_read(CLOCK_MONOTONIC);
    return retries.waited < PATIENCE;
}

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

/* abort() ends the process even if a handler returns; raise(SIGABRT) does not. */
static bool comes_from_abort(const struct fault *fault)
{
    struct abort_search search = {fault};
    if (fault->info.si_signo != SIGABRT || !fault_is_self_sent(fault))
        return false;
    crash_lock_acquire();
    guard_enter(search_for_abort, &search); /* a walk needs more stack than we may be on */
    crash_lock_release();
    return search.found;
}

static bool is_pending(int number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

bool earlier_handler_survives(struct fault *fault)
{
    int number = fault->info.si_signo;
    struct sigaction *earlier = signals_earlier_action(number);
    if (earlier->sa_handler == SIG_DFL)
        return false;
    if (earlier->sa_handler == SIG_IGN)
        return !fault_is_from_cpu(fault) && !comes_from_abort(fault);

    uint64_t fingerprint_before = fingerprint(fault);
    bool is_retry = earlier_is_retrying(fault);
    call_and_stay_in_front(earlier, fault);
    if (earlier->sa_handler == SIG_DFL && is_pending(number))
        return false;
    return fault_is_retried(fault) ? may_retry(fault, fingerprint_before, is_retry)
                                   : !comes_from_abort(fault);
}
