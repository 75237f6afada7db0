#include "handler/capture/crash_report.h"

#include "handler/arch/native.h"
#include "handler/capture/capture.h"
#include "handler/capture/save.h"
#include "handler/signals/guard.h"
#include "unwinder/libunwind/live_cfi.h"

#include <fcntl.h>
#include <unistd.h>

static void prepare(struct capture *capture)
{
    /* If stderr is closed, one of our own files is about to take its number. If it closes on exec,
     * one of the application's has: neither inheriting nor dup2() leaves that flag. */
    capture->may_print =
        !(capture->settings->flags & FAULTLINE_QUIET) && fcntl(STDERR_FILENO, F_GETFD) == 0;
    if (capture->is_fatal)
        live_cfi_note_dying();
}

static void run_callback(struct capture *capture)
{
    const struct settings *settings = capture->settings;
    const struct report *report = &capture->report;
    struct faultline_crash crash = {report->signal.number, report->signal.code,
                                    report->signal.address, report->id};
    if (!settings->callback)
        return;
    guard_fence_stack();
    if (!settings->callback(&crash, settings->callback_data))
        save_drop(capture);
}

/* Each step has a deadline, and one that faults or stalls is skipped. */
static const struct capture_step crash_steps[] = {
    {"preparing", prepare, 500},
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
    {"the application's callback", run_callback, 500},
    {"collecting the context", capture_context, 1000},
    {"reading the attachments", capture_attachments, 1000},
    {"completing the minidump", capture_complete, 10000},
    {"making room in the store", capture_enforce_quota, 1000},
    {"the reporter", capture_run_reporter, 2500},
    {"printing the frames", capture_print_frames, 500},
    {"starting the upload", capture_upload, 11000},
    {0},
};

void crash_report_write(const struct settings *settings, const struct report_signal *signal,
                        const ucontext_t *context, bool is_fatal, struct arena *arena)
{
    struct capture capture;
    capture_begin(&capture, settings, arena, REPORT_CRASH);
    capture.is_fatal = is_fatal;
    capture.report.signal = *signal;
    native_read_context(context, &capture.own_registers);
    capture_run(&capture, crash_steps);
}
