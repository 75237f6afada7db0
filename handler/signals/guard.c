#include "handler/signals/guard.h"

#include "handler/kernel.h"
#include "handler/signals/actions.h"
#include "handler/signals/private_signal.h"
#include "handler/signals/reserve.h"

#include <setjmp.h>

#define TICK (50 * MILLISECOND)

struct timer {
    int id;
    bool exists;
};

static struct timer step_timer, kill_timer;
static volatile uint64_t deadline;
static sigjmp_buf *volatile escape;
/* Not thread-local: an overflow may have overwritten those, and a vfork() child shares them. */
static volatile pid_t entered_tid, dying_tid;

static bool has_entered(void)
{
    return entered_tid != 0 && entered_tid == kernel_tid();
}

bool guard_is_on_crash_stack(void)
{
    return reserve_crash_stack_holds(__builtin_frame_address(0));
}

/* The C library's timer_create() may allocate. */
static struct timer create_timer(int number)
{
    enum { NOTIFY_THREAD = 4 };
    struct {
        union sigval value;
        int number, notify, tid;
        char padding[64];
    } event = {.number = number, .notify = NOTIFY_THREAD, .tid = kernel_tid()};
    struct timer timer;
    timer.exists = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer.id) == 0;
    return timer;
}

static void set_timer(struct timer timer, uint64_t nanoseconds)
{
    struct kernel_duration times[] = {kernel_duration(nanoseconds), kernel_duration(nanoseconds)};
    if (timer.exists)
        syscall(SYS_timer_settime, timer.id, 0, times, NULL);
}

static void delete_timer(struct timer *timer)
{
    if (timer->exists)
        syscall(SYS_timer_delete, timer->id);
    timer->exists = false;
}

void guard_kill_after(uint64_t nanoseconds)
{
    kill_timer = create_timer(SIGKILL);
    set_timer(kill_timer, nanoseconds);
}

/* Lets in faults and our deadline, but none of the application's signals. */
static void admit_our_signals(void)
{
    signal_set_mask(SIG_SETMASK, ALL_SIGNALS & ~FATAL_SIGNALS & ~SIGNAL_BIT(PRIVATE_SIGNAL));
}

static void on_tick(int value, ucontext_t *context)
{
    (void)value, (void)context;
    if (escape && has_entered() && clock_read(CLOCK_MONOTONIC) >= deadline)
        siglongjmp(*escape, GUARD_TIMED_OUT);
}

struct call {
    void (*function)(void *);
    void *argument;
};

static void on_crash_stack(void *argument)
{
    const struct call *call = argument;
    /* A nested signal would otherwise overwrite the first one's frame. */
    stack_t rescue = reserve_rescue_stack();
    stack_t application_stack;
    syscall(SYS_sigaltstack, &rescue, &application_stack);
    signal_set mask = signal_set_mask(SIG_BLOCK, 0);
    escape = NULL;
    entered_tid = kernel_tid();
    admit_our_signals();
    private_signal_listen(PRIVATE_TICK, on_tick);
    step_timer = create_timer(PRIVATE_SIGNAL);
    set_timer(step_timer, TICK); /* setting it for each step would cost more than most steps */

    call->function(call->argument);

    delete_timer(&step_timer);
    delete_timer(&kill_timer);
    signal_set_mask(SIG_SETMASK, mask);
    entered_tid = 0;
    syscall(SYS_sigaltstack, &application_stack, NULL);
}

void guard_enter(void (*function)(void *), void *argument)
{
    native_call_on_stack(on_crash_stack, &(struct call){function, argument},
                         reserve_crash_stack_top());
}

enum guard_outcome guard_run(void (*step)(void *), void *argument, uint64_t nanoseconds)
{
    if (!guard_is_on_crash_stack()) {
        step(argument);
        return GUARD_DONE;
    }
    sigjmp_buf here;
    volatile enum guard_outcome outcome = GUARD_DONE;
    switch (sigsetjmp(here, false)) {
    case 0:
        deadline = clock_read(CLOCK_MONOTONIC) + nanoseconds;
        escape = &here;
        step(argument);
        break;
    case GUARD_FAULTED:
        outcome = GUARD_FAULTED;
        break;
    default:
        outcome = GUARD_TIMED_OUT;
    }
    escape = NULL;
    if (outcome != GUARD_DONE)
        admit_our_signals();
    return outcome;
}

void guard_note_dying(void)
{
    dying_tid = kernel_tid();
}

bool guard_on_fault(const siginfo_t *info, ucontext_t *context)
{
    bool is_trapped_call = info->si_signo == SIGSYS && info->si_code > 0;
    if (!has_entered() && !(is_trapped_call && dying_tid != 0 && dying_tid == kernel_tid()))
        return false;
    bool from_outside = info->si_code <= 0 && info->si_pid != getpid();
    if (is_trapped_call)
        native_fail_syscall(context);
    else if (escape && !from_outside)
        siglongjmp(*escape, GUARD_FAULTED);
    else if (!from_outside)
        actions_restore_default(info->si_signo); /* nothing is left to fall back on */
    return true;
}
