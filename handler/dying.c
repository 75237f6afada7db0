/* The steps that only a crash has: taking what a report needs from a process that no longer needs
 * it, and letting the application have its last word. */
#include "base/macros.h"
#include "handler/capture.h"
#include "handler/guard.h"
#include "handler/kernel.h"
#include "handler/run_file.h"
#include "handler/save.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { DESCRIPTORS_NEEDED = 16 };

static bool descriptors_are_scarce(int limit)
{
    for (int fd = MAX(limit - DESCRIPTORS_NEEDED, 0); fd < limit; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            return true;
    return false;
}

/* In a table of this thread's own: the other threads still run, and must not write to our files. */
static void free_descriptors(struct capture *capture, int limit)
{
    unsigned closed = 0;
    kernel_close_from(INT_MAX, KERNEL_UNSHARE_FIRST);
    for (int fd = MAX(limit - DESCRIPTORS_NEEDED, STDERR_FILENO + 1); fd < limit; fd++)
        closed += fd != run_file_descriptor() && close(fd) == 0;
    capture->report.descriptor_count = closed; /* the next step adds those that remain */
}

void capture_prepare_to_die(struct capture *capture)
{
    /* If stderr is closed, one of our own files is about to take its number. */
    capture->may_print =
        !(capture->settings->flags & FAULTLINE_QUIET) && fcntl(STDERR_FILENO, F_GETFD) >= 0;
    if (!capture->is_fatal)
        return;
    guard_kill_after(60 * SECOND);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur <= INT_MAX &&
        descriptors_are_scarce((int)limit.rlim_cur))
        free_descriptors(capture, (int)limit.rlim_cur);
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
