#include "handler/context/perf_map_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/perf_map.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_LIMIT (400 * MILLISECOND)
#define CLOCK_TOLERANCE (20 * MILLISECOND) /* files are stamped from a coarse clock */

/* In nanoseconds since 1970, or 0 if /proc does not tell. */
static uint64_t process_start_time(void)
{
    enum { FIELDS_AFTER_NAME = 20 };
    char line[1024];
    ssize_t length = file_read_start("/proc/self/stat", line, sizeof line);
    const char *at = length > 0 ? strrchr(line, ')') : NULL;
    for (int i = 0; at && i < FIELDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    uint64_t ticks, ticks_per_second = getauxval(AT_CLKTCK);
    if (!at || ticks_per_second == 0)
        return 0;
    at++;
    if (!text_parse_number(&at, line + length, 10, &ticks))
        return 0;
    uint64_t age = clock_read(CLOCK_BOOTTIME) - ticks * (SECOND / ticks_per_second);
    return clock_read(CLOCK_REALTIME) - age;
}

/* Anyone can create a file in /tmp, and an earlier process may have had the same pid. */
static bool is_own_map(const struct stat *status)
{
    uint64_t modified =
        (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() && status->st_nlink == 1 &&
           modified + CLOCK_TOLERANCE >= process_start_time();
}

void perf_map_file_read(struct report *report)
{
    char path[32];
    text_print(path, sizeof path, "/tmp/perf-%u.map", report->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && is_own_map(&status))
        perf_map_name_frames(report, fd, (uint64_t)status.st_size,
                             clock_read(CLOCK_MONOTONIC) + TIME_LIMIT);
    close(fd);
}
