#include "cli/reporter/lifetime.h"

#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LIFE_SECONDS = 120, LOCK_SECONDS = 10, EXIT_MILLISECONDS = 50 };

static void set_alarm(void (*handler)(int), unsigned seconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    alarm(seconds);
}

static void lift_soft_limit(int resource, rlim_t needed)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < needed)
        setrlimit(resource, &(struct rlimit){MIN(needed, limit.rlim_max), limit.rlim_max});
}

void lifetime_begin(void)
{
    sigset_t none;
    sigemptyset(&none);
    set_alarm(SIG_DFL, LIFE_SECONDS);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    lift_soft_limit(RLIMIT_STACK, 8 * MIB);
    lift_soft_limit(RLIMIT_NOFILE, 256);
}

void lifetime_drop_priority(void)
{
    int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

/* Ending many threads keeps every core busy, and a supervisor is waiting. A core dump can take
 * long, though. Before Linux 5.3 there is nothing to watch, and poll() merely sleeps. */
void lifetime_wait_for_exit(pid_t process)
{
    struct pollfd end = {(int)syscall(SYS_pidfd_open, process, 0), POLLIN};
    if (end.fd < 0 && errno == ESRCH)
        return;
    poll(&end, 1, EXIT_MILLISECONDS);
    if (end.fd >= 0)
        close(end.fd);
}

static void interrupt(int number)
{
    (void)number;
}

/* In a crash loop they would all read the same debug information at once. One at a time, the later
 * ones find it in the cache. */
void lifetime_lock_folder(const char *dump_path)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%.*s.", text_folder_length(dump_path), dump_path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    set_alarm(interrupt, LOCK_SECONDS);
    flock(folder, LOCK_EX);
    set_alarm(SIG_DFL, LIFE_SECONDS);
}
