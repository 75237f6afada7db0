#include "store/upload_wait.h"

#include "base/file.h"
#include "base/macros.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_WAIT_MS = 2000, PID_1_WAIT_MS = 10000 };

static bool is_in_pid_namespace(void)
{
    const ino_t initial_namespace = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        return status.st_ino != initial_namespace;
    return getpid() == 1 || getppid() == 1;
}

/* For a service that has cleared its environment. */
static bool is_in_service_cgroup(void)
{
    char groups[2 * KIB];
    return file_read_start("/proc/self/cgroup", groups, sizeof groups) > 0 &&
           strstr(groups, ".service\n");
}

unsigned upload_wait_choose(long wanted_ms, bool is_supervised, bool is_pid_1)
{
    if (!is_supervised && !is_in_pid_namespace() && !is_in_service_cgroup())
        return 0;
    if (wanted_ms != 0)
        return (unsigned)MAX(wanted_ms, 0);
    return is_pid_1 ? PID_1_WAIT_MS : DEFAULT_WAIT_MS;
}
