#include "handler/signals/guard.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/kernel.h"
#include "handler/signals/private_signal.h"
#include "handler/signals/signals.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>

/* From low addresses to high. The fence is as large as any CPU's page. */
#define RESCUE_STACK_SIZE (64 * KIB)
#define FENCE_SIZE (64 * KIB)
#define CRASH_STACK_SIZE (512 * KIB)

#define TICK (50 * MILLISECOND)

struct timer {
    int id;
    bool exists;
};

static char *stacks;
static struct timer step_timer, kill_timer;
static volatile uint64_t deadline;
static SAFE_THREAD_LOCAL bool entered;
static volatile pid_t dying_tid; /* not thread-local, which a vfork() child would leave behind */
static SAFE_THREAD_LOCAL sigjmp_buf *volatile escape;

static char *crash_stack_top(void)
{
    return stacks + RESCUE_STACK_SIZE + FENCE_SIZE + CRASH_STACK_SIZE;
}

void *guard_prepare(size_t extra)
{
    char *memory = mmap(NULL, RESCUE_STACK_SIZE + FENCE_SIZE + CRASH_STACK_SIZE + extra,
                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    stacks = memory;
    return crash_stack_top();
}

void guard_fence_stack(void)
{
    mprotect(stacks + RESCUE_STACK_SIZE, FENCE_SIZE, PROT_NONE);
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
    struct itimerspec times = {clock_timespec(nanoseconds), clock_timespec(nanoseconds)};
    if (timer.exists)
        syscall(SYS_timer_settime, timer.id, 0, &times, NULL);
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
    sigset_t blocked;
    memset(&blocked, 0xff, sizeof blocked);
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++)
        sigdelset(&blocked, fatal_signals[i]);
    private_signal_remove_from(&blocked);
    kernel_mask_signals(SIG_SETMASK, &blocked, NULL);
}

struct call {
    void (*function)(void *);
    void *argument;
};

static void on_crash_stack(void *argument)
{
    const struct call *call = argument;
    /* A nested signal would otherwise overwrite the first one's frame. */
    stack_t rescue = {.ss_sp = stacks, .ss_size = RESCUE_STACK_SIZE};
    stack_t application_stack;
    syscall(SYS_sigaltstack, &rescue, &application_stack);
    sigset_t mask;
    kernel_mask_signals(SIG_BLOCK, NULL, &mask);
    entered = true;
    admit_our_signals();
    private_signal_install();
    step_timer = create_timer(PRIVATE_SIGNAL);
    set_timer(step_timer, TICK); /* setting it for each step would cost more than most steps */

    call->function(call->argument);

    delete_timer(&step_timer);
    delete_timer(&kill_timer);
    kernel_mask_signals(SIG_SETMASK, &mask, NULL);
    entered = false;
    syscall(SYS_sigaltstack, &application_stack, NULL);
}

void guard_enter(void (*function)(void *), void *argument)
{
    native_call_on_stack(on_crash_stack, &(struct call){function, argument}, crash_stack_top());
}

enum guard_outcome guard_run(void (*step)(void *), void *argument, uint64_t nanoseconds)
{
    if (!entered) {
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
    if (!entered && !(is_trapped_call && dying_tid == kernel_tid()))
        return false;
    bool from_outside = info->si_code <= 0 && info->si_pid != getpid();
    if (is_trapped_call)
        native_fail_syscall(context);
    else if (escape && !from_outside)
        siglongjmp(*escape, GUARD_FAULTED);
    else if (!from_outside)
        signals_restore_default(info->si_signo); /* nothing is left to fall back on */
    return true;
}

void guard_on_tick(void)
{
    if (escape && clock_read(CLOCK_MONOTONIC) >= deadline)
        siglongjmp(*escape, GUARD_TIMED_OUT);
}
