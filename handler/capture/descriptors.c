#include "handler/capture/descriptors.h"

#include "base/macros.h"
#include "handler/capture/run_file.h"
#include "handler/kernel.h"
#include "report/process/proc.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { DESCRIPTORS_NEEDED = 16 };

static unsigned count_descriptors(const struct report *report)
{
    bool is_main_thread = (uint32_t)kernel_tid() == report->pid;
    return proc_count_descriptors(is_main_thread ? "/proc/self/fd" : "/proc/thread-self/fd", true);
}

void descriptors_count(struct report *report)
{
    report->descriptor_count = count_descriptors(report);
}

static bool are_scarce(unsigned count, int limit)
{
    if (count > 0 && count + DESCRIPTORS_NEEDED <= (unsigned)limit)
        return false;
    for (int fd = MAX(limit - DESCRIPTORS_NEEDED, 0); fd < limit; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            return true;
    return false;
}

void descriptors_make_room(struct report *report)
{
    struct rlimit limits;
    if (getrlimit(RLIMIT_NOFILE, &limits) != 0 || limits.rlim_cur > INT_MAX ||
        !are_scarce(report->descriptor_count, (int)limits.rlim_cur))
        return;
    /* In a table of this thread's own: the others still run, and must not write to our files. */
    kernel_close_from(INT_MAX, KERNEL_UNSHARE_FIRST);
    unsigned closed = 0;
    int limit = (int)limits.rlim_cur;
    for (int fd = MAX(limit - DESCRIPTORS_NEEDED, STDERR_FILENO + 1); fd < limit; fd++)
        closed += fd != run_file_descriptor() && close(fd) == 0;
    if (report->descriptor_count == 0)
        report->descriptor_count = closed + count_descriptors(report);
}
