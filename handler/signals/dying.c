/* The steps that only a crash has: getting ready for it, and letting the application have its last
 * word. */
#include "base/clock.h"
#include "handler/capture/capture.h"
#include "handler/capture/save.h"
#include "handler/signals/guard.h"
#include "unwinder/libunwind/live_cfi.h"

#include <fcntl.h>
#include <unistd.h>

void capture_prepare_to_die(struct capture *capture)
{
    /* If stderr is closed, one of our own files is about to take its number. If it closes on exec,
     * one of the application's has: neither inheriting nor dup2() leaves that flag. */
    capture->may_print =
        !(capture->settings->flags & FAULTLINE_QUIET) && fcntl(STDERR_FILENO, F_GETFD) == 0;
    if (!capture->is_fatal)
        return;
    guard_kill_after(60 * SECOND);
    live_cfi_note_dying();
}

void capture_run_callback(struct capture *capture)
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
