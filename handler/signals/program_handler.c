#include "handler/signals/program_handler.h"

#include "base/macros.h"
#include "base/memory.h"
#include "handler/kernel.h"
#include "handler/signals/mask.h"
#include "handler/signals/origin.h"
#include "handler/threads/thread_state.h"

#include <errno.h>

/* A handler may return again and again while it waits for another thread to make the repair. */
#define RETRY_LIMIT SECOND
enum { FREE_RETRIES = 3 };

bool abort_unblocks_its_signal;

/* A handler that blocks every signal and then aborts, as the JVM's does, must still reach us. With
 * no handler for SIGABRT, that signal was fatal in this thread before the fault, too. */
static signal_set spared_for_abort(const struct fault *fault, const struct action *action)
{
    bool is_spared = !abort_unblocks_its_signal && signal_set_has(action->mask, SIGABRT) &&
                     fault_is_retried(fault) && actions_ends_in_default(SIGABRT);
    return is_spared ? SIGNAL_BIT(SIGABRT) : 0;
}

static signal_set mask_for(const struct fault *fault, const struct action *action,
                           signal_set spared)
{
    return mask_in_kernel_at(fault) | (action->mask & ~spared) |
           (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(fault->info->si_signo));
}

static void call(const struct fault *fault, const struct action *action)
{
    struct mask_history masks = thread_state()->masks;
    if (relay_must_hold_faults(fault->info->si_signo))
        mask_adopt();
    if (action->flags & SA_SIGINFO)
        action->handler_with_info(fault->info->si_signo, fault->info, fault->context);
    else
        action->handler(fault->info->si_signo);
    thread_state()->masks = masks; /* as the kernel is about to restore its own */
}

void program_handler_call(const struct fault *fault, const struct action *action)
{
    signal_set spared = spared_for_abort(fault, action), mask = mask_for(fault, action, spared);
    if (fault->frame && (spared || relay_may_move(fault->info->si_signo, action)) &&
        ALL_SIGNALS & ~LIBRARY_SIGNALS & ~mask)
        signal_set_mask(SIG_SETMASK, mask);
    call(fault, action);
}

/* Returns whether the handler has given up. */
__attribute__((noinline)) static bool
call_on_record(const struct fault *fault, const struct action *action,
               void (*caller)(const struct fault *, const struct action *))
{
    struct handler_call record = {&record, fault->info->si_signo, *fault,
                                  thread_state()->handler_call, __builtin_return_address(0)};
    if (action->flags & SA_RESETHAND)
        fault_give_up(&record);
    thread_state()->handler_call = &record;
    caller(fault, action);
    thread_state()->handler_call = record.outer;
    return record.has_given_up;
}

static bool is_pending(int number)
{
    unsigned long pending[2] = {0};
    native_syscall(SYS_rt_sigpending, (long)pending, KERNEL_SIGSET_SIZE, 0, 0);
    return signal_set_has(signal_set_load(pending), number);
}

bool program_handler_survives(const struct fault *fault, const struct action *action)
{
    int number = fault->info->si_signo;
    if (action->flags & SA_RESETHAND && !actions_reset(number, action))
        return false;
    bool has_given_up = call_on_record(fault, action, program_handler_call);
    return !(has_given_up && is_pending(number) && actions_is_default(number)) &&
           !origin_is_abort(fault);
}

/* ---- An action that is older than faultline_init() ---- */

/* Such a handler, like Python's faulthandler, ends by restoring the default and raising the signal.
 * Unless it is held pending, the process dies there. Handlers that recover need SA_NODEFER
 * honoured, but they do not claim SIGABRT too. */
static bool is_unseen_crash_logger(const struct action *action)
{
    return !wrappers_apply && action->handler == actions_earlier(SIGABRT)->handler &&
           action->flags & SA_ONSTACK && !(action->flags & SA_RESETHAND);
}

static void call_with_its_mask(const struct fault *fault, const struct action *action)
{
    signal_set held = is_unseen_crash_logger(action) ? SIGNAL_BIT(fault->info->si_signo) : 0;
    signal_set mask = mask_for(fault, action, spared_for_abort(fault, action));
    signal_set before = signal_set_mask(SIG_SETMASK, mask | held);
    call(fault, action);
    signal_set_mask(SIG_SETMASK, before);
}

static void call_earlier(void *argument)
{
    const struct fault *fault = argument;
    struct action *earlier = actions_earlier(fault->info->si_signo), action = *earlier;
    if (action.flags & SA_RESETHAND)
        earlier->handler = SIG_DFL;
    call_on_record(fault, &action, call_with_its_mask);
}

static uint64_t fingerprint(const struct fault *fault)
{
    struct registers registers = {0};
    native_read_context(fault->context, &registers);
    return text_hash((uintptr_t)fault->info->si_addr, &registers, sizeof registers);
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

bool earlier_action_is_retrying(const struct fault *fault)
{
    const struct retries *retries = &thread_state()->retries;
    return retries->fingerprint == fingerprint(fault) &&
           clock_read(CLOCK_MONOTONIC) - retries->left_at < RETRY_LIMIT / 4;
}

/* Only the retry can show that a fault was repaired. One that keeps coming straight back, the same
 * in every register, was not. */
static bool may_retry(const struct fault *fault, uint64_t fingerprint_before, bool is_retry)
{
    int saved_errno = errno;
    struct retries *retries = &thread_state()->retries;
    if (!is_retry || fingerprint(fault) != fingerprint_before || access_works_now(fault)) {
        *retries = (struct retries){0};
    } else if (++retries->count > FREE_RETRIES) {
        uint64_t pause = MAX(retries->waited / 2, 20 * MICROSECOND);
        kernel_sleep(pause);
        retries->waited += pause;
    }
    retries->fingerprint = fingerprint_before;
    retries->left_at = clock_read(CLOCK_MONOTONIC);
    errno = saved_errno;
    return retries->waited < RETRY_LIMIT;
}

bool earlier_action_survives(const struct fault *fault)
{
    int number = fault->info->si_signo;
    const struct action *earlier = actions_earlier(number);
    if (earlier->handler == SIG_DFL)
        return false;
    if (earlier->handler == SIG_IGN)
        return !fault_is_from_cpu(fault) && !origin_is_abort(fault);

    uint64_t fingerprint_before = fingerprint(fault);
    bool is_retry = earlier_action_is_retrying(fault);
    actions_stay_in_front(number, call_earlier, &(struct fault){fault->info, fault->context});
    if (earlier->handler == SIG_DFL && is_pending(number))
        return false;
    return fault_is_retried(fault) ? may_retry(fault, fingerprint_before, is_retry)
                                   : !origin_is_abort(fault);
}
