#include "report/process/perf_map_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/perf_map.h"
#include "report/process/proc.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_LIMIT (400 * MILLISECOND)
#define CLOCK_TOLERANCE (20 * MILLISECOND) /* files are stamped from a coarse clock */

/* In nanoseconds since 1970, or 0 if /proc does not tell. */
static uint64_t process_start_time(const char *proc)
{
    enum { START_TIME_FIELD = 22 };
    char path[64], line[1024] = "";
    text_print(path, sizeof path, "%s/stat", proc);
    file_read_start(path, line, sizeof line);
    uint64_t ticks = proc_stat_number(line, START_TIME_FIELD);
    uint64_t ticks_per_second = getauxval(AT_CLKTCK);
    if (ticks == 0 || ticks_per_second == 0)
        return 0;
    uint64_t age = clock_read(CLOCK_BOOTTIME) - ticks * (SECOND / ticks_per_second);
    return clock_read(CLOCK_REALTIME) - age;
}

/* Anyone can create a file in /tmp, and an earlier process may have had the same pid. */
static bool is_own_map(const struct stat *status, const char *proc, uid_t uid)
{
    uint64_t modified =
        (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
    return S_ISREG(status->st_mode) && status->st_uid == uid && status->st_nlink == 1 &&
           modified + CLOCK_TOLERANCE >= process_start_time(proc);
}

void perf_map_file_read(struct report *report, const char *proc, const char *root, uid_t uid)
{
    char path[80];
    text_print(path, sizeof path, "%s/tmp/perf-%u.map", root, report->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && is_own_map(&status, proc, uid))
        perf_map_name_frames(report, fd, (uint64_t)status.st_size,
                             clock_read(CLOCK_MONOTONIC) + TIME_LIMIT);
    close(fd);
}
