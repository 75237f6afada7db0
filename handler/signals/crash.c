#include "handler/signals/crash.h"

#include "handler/capture/crash_report.h"
#include "handler/context/beacon.h"
#include "handler/context/heap_guard.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/signals/actions.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/guard.h"
#include "handler/signals/mask.h"
#include "handler/signals/origin.h"
#include "handler/signals/private_signal.h"
#include "handler/signals/reserve.h"
#include "handler/threads/thread_state.h"
#include "handler/threads/threads.h"

#include <errno.h>
#include <pthread.h>

struct crash {
    const struct settings *settings;
    struct fault fault;
    bool is_fatal;
    siginfo_t *original_info;
};

const struct settings *_Atomic settings_current;

static const struct crash *_Atomic current_crash;
static struct arena arena;
static pid_t exit_reported_by;

static void find_origin(void *argument)
{
    struct crash *crash = argument;
    origin_find(&crash->fault, crash->original_info);
}

static void write_report(void *argument)
{
    struct crash *crash = argument;
    crash->original_info = &(siginfo_t){0};
    struct displaced_actions displaced = {0};
    if (!heap_guard_pending_error().went_on) /* other threads run, and need their handlers */
        actions_seize(&displaced);
    if (crash->is_fatal)
        guard_kill_after(60 * SECOND);
    guard_run(find_origin, crash, emulator_stretch(5 * SECOND));
    struct report_signal signal;
    fault_describe(&crash->fault, &signal);
    arena = reserve_arena();
    crash_report_write(crash->settings, &signal, crash->fault.context, crash->is_fatal, &arena);
    actions_hand_back(&displaced);
    heap_guard_forget_error();
}

/* A thread that crashes second waits here to be parked, and shows its own fault in the report. */
static void acquire_crash_lock(const struct fault *fault)
{
    signal_set open = SIGNAL_BIT(PRIVATE_SIGNAL) | SIGNAL_BIT(SIGSYS);
    thread_state()->presented_context = fault->context;
    signal_set_mask(SIG_SETMASK, ALL_SIGNALS & ~open);
    crash_lock_acquire();
    signal_set_mask(SIG_BLOCK, SIGNAL_BIT(PRIVATE_SIGNAL));
    thread_state()->presented_context = NULL;
}

/* It leaves the thread as it was but for its mask, since the child of a vfork() shares the rest
 * with its parent. */
static void report(const struct fault *fault, bool is_fatal)
{
    struct crash crash = {settings_current, *fault, is_fatal};
    if (!crash.settings)
        return;
    int saved_errno = errno, cancel_state, cancel_type;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
    acquire_crash_lock(fault);
    current_crash = &crash;
    guard_enter(write_report, &crash);
    current_crash = NULL;
    if (!is_fatal) {
        threads_resume();
        arena_release(&arena);
        crash_lock_release();
    }
    pthread_setcancelstate(cancel_state, NULL);
    if (!is_fatal) /* a dying thread must not act on a pending cancellation */
        pthread_setcanceltype(cancel_type, NULL);
    errno = saved_errno;
}

void crash_report_and_go_on(const struct fault *fault)
{
    signal_set mask = signal_set_mask(SIG_BLOCK, 0);
    report(fault, false);
    signal_set_mask(SIG_SETMASK, mask);
}

/* The thread whose handler called kill() still has the fault, so it gets the signal. */
static void leave_to_killer(const struct fault *fault)
{
    pid_t killer = fault_killer(fault);
    if (!killer || killer == thread_id() || !kernel_signal_thread(killer, fault->info->si_signo))
        return;
    signal_set_mask(SIG_SETMASK, ALL_SIGNALS & ~SIGNAL_BIT(PRIVATE_SIGNAL));
    kernel_sleep(emulator_stretch(SECOND));
}

void crash_report_and_die(const struct fault *fault)
{
    int saved_errno = errno;
    leave_to_killer(fault);
    if (!exit_reported_by || exit_reported_by != getpid())
        report(fault, true);
    crash_die(fault);
    errno = saved_errno;
}

/* The signal only serves to get a context. */
static void on_own_signal(int is_fatal, ucontext_t *context)
{
    report(&(struct fault){&(siginfo_t){0}, context}, is_fatal);
}

static void report_caller(bool is_fatal)
{
    private_signal_listen(PRIVATE_REPORT, on_own_signal);
    private_signal_send(PRIVATE_REPORT, getpid(), kernel_tid(), is_fatal);
}

void crash_report_caller(void)
{
    report_caller(false);
}

void crash_report_exit(void)
{
    if (exit_reported_by == getpid())
        return;
    report_caller(true);
    exit_reported_by = getpid();
    threads_resume(); /* whatever exits next may need a lock that a parked thread holds */
    crash_lock_release();
}

void crash_die(const struct fault *fault)
{
    int number = fault->info->si_signo;
    guard_note_dying();
    if (getpid() == 1)
        _exit(128 + number); /* the kernel would drop the signal */
    /* A handler that has called ours might go on after it returns, and undo the default action. */
    signal_set_mask(fault->frame ? SIG_BLOCK : SIG_UNBLOCK, SIGNAL_BIT(number));
    sigset_t *after_return = &fault->context->uc_sigmask;
    signal_set_store(after_return, ALL_SIGNALS & ~SIGNAL_BIT(number));
    actions_restore_default(number);
    beacon_mark_signal(fault->info);
    bool is_queued = !emulator_is_present && syscall(SYS_rt_tgsigqueueinfo, getpid(), kernel_tid(),
                                                     number, fault->info) == 0;
    if (!is_queued && !kernel_signal_thread(kernel_tid(), number) && kill(getpid(), number) != 0 &&
        !fault_is_retried(fault))
        _exit(128 + number);
}

bool crash_program_mask(signal_set *mask)
{
    const struct crash *crash = current_crash;
    if (!crash || !guard_is_on_crash_stack())
        return false;
    *mask = mask_at(crash->fault.context);
    return true;
}
