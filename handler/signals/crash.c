/* The way of a crash. Everything from here on is async-signal-safe. */
#include "handler/signals/crash.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/capture/capture.h"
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

/* Each step has a deadline, and one that faults or stalls is skipped. */
static const struct capture_step crash_steps[] = {
    {"preparing", capture_prepare_to_die, 500},
    {"counting the descriptors", capture_descriptor_count, 250},
    {"freeing descriptors", capture_free_descriptors, 500},
    {"stopping the threads", capture_threads, 5000},
    {"listing the modules", capture_modules, 5000},
    {"finding the stacks", capture_stacks, 1000},
    {"reading the abort message", capture_abort_message, 100},
    {"saving the minidump", capture_commit, 10000},
    /* From here on, whatever goes wrong leaves a valid report. */
    {"starting the reporter", capture_start_quiet_reporter, 500},
    {"reading the names of generated code", capture_code_names, 100},
    {"walking the stacks", capture_frames, 1500},
    {"reading the C++ exception", capture_exception, 250},
    {"the application's callback", capture_run_callback, 500},
    {"collecting the context", capture_context, 1000},
    {"reading the attachments", capture_attachments, 1000},
    {"completing the minidump", capture_complete, 10000},
    {"making room in the store", capture_enforce_quota, 1000},
    {"the reporter", capture_run_reporter, 2500},
    {"printing the frames", capture_print_frames, 500},
    {"starting the upload", capture_upload, 11000},
    {0},
};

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
    struct capture capture;
    struct sigaction displaced[FATAL_SIGNAL_COUNT];
    signals_seize(displaced);
    capture_begin(&capture, crash->settings, &arena, REPORT_CRASH);
    capture.is_fatal = crash->is_fatal;
    fault_undo_reraise(&crash->fault);
    fault_describe(&crash->fault, &capture.report.signal);
    native_read_context(crash->fault.context, &capture.own_registers);
    capture_run(&capture, crash_steps);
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
