/* The way of a crash. Everything from here on is async-signal-safe. */
#include "handler/signals/crash.h"

#include "base/macros.h"
#include "handler/capture/crash_report.h"
#include "handler/kernel.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/earlier.h"
#include "handler/signals/guard.h"
#include "handler/signals/private_signal.h"
#include "handler/signals/signals.h"
#include "handler/threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

const struct settings *_Atomic settings_current;

/* Enough for some hundred threads when the process has no memory left to give. */
#define RESERVE_SIZE (2 * MIB)
static void *reserve;
static struct arena arena = {.supplier = &arena_pages};

bool crash_prepare(struct faultline_error *error)
{
    if (!reserve)
        reserve = guard_prepare(RESERVE_SIZE);
    if (!reserve)
        return error_out_of_memory(error);
    if (!arena.next)
        arena_lend(&arena, reserve, RESERVE_SIZE);
    return true;
}

struct crash {
    const struct settings *settings;
    struct fault fault;
    bool is_fatal;
};

static void report_on_our_stack(void *argument)
{
    struct crash *crash = argument;
    struct sigaction displaced[FATAL_SIGNAL_COUNT];
    signals_seize(displaced);
    if (crash->is_fatal)
        guard_kill_after(60 * SECOND);
    fault_undo_reraise(&crash->fault);
    struct report_signal signal;
    fault_describe(&crash->fault, &signal);
    crash_report_write(crash->settings, &signal, crash->fault.context, crash->is_fatal, &arena);
    signals_hand_back(displaced);
}

/* A thread that crashes second waits here to be parked, and shows its own fault in the report. */
static void wait_for_turn(const struct fault *fault)
{
    sigset_t parkable, mask;
    memset(&parkable, 0xff, sizeof parkable);
    private_signal_remove_from(&parkable);
    sigdelset(&parkable, SIGSYS);
    threads_present_as(fault->context);
    kernel_mask_signals(SIG_SETMASK, &parkable, &mask);
    crash_lock_acquire();
    kernel_mask_signals(SIG_SETMASK, &mask, NULL);
    threads_present_as(NULL);
}

static void report(const struct settings *settings, const struct fault *fault, bool is_fatal)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    wait_for_turn(fault);
    guard_enter(report_on_our_stack, &(struct crash){settings, *fault, is_fatal});
    if (is_fatal)
        return;
    threads_resume();
    arena_release(&arena);
    arena_lend(&arena, memset(reserve, 0, RESERVE_SIZE), RESERVE_SIZE);
    crash_lock_release();
    pthread_setcancelstate(cancel_state, NULL);
}

static void handle(struct fault *fault)
{
    const struct settings *settings = settings_current;
    const struct fault *interrupted = earlier_interrupted_fault(fault);
    bool reports_first = settings && settings->flags & FAULTLINE_REPORT_FIRST;
    bool is_reported = reports_first && (interrupted || earlier_is_retrying(fault));

    if (reports_first && !is_reported && earlier_handler_exists(fault->info.si_signo)) {
        report(settings, fault, false);
        is_reported = true;
    }
    if (earlier_handler_survives(fault))
        return;
    if (settings && !is_reported)
        report(settings, interrupted ? interrupted : fault, true);
    guard_note_dying();
    signals_die(fault);
}

void crash_on_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    if (!signals_redeliver_if_stripped(number) && !guard_on_fault(info, context))
        handle(&(struct fault){*info, context});
    errno = saved_errno;
}
