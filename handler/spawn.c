#include "handler/spawn.h"

#include "base/macros.h"
#include "handler/emulator.h"
#include "handler/helper_path.h"
#include "handler/kernel.h"
#include "handler/sanitizer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define CHILD_STACK_SIZE (16 * KIB)

/* ThreadSanitizer takes clone() for a fork(), and does not know its other name. */
#ifdef __GLIBC__
extern __typeof__(clone) __clone;
#define clone __clone
#endif

struct launch {
    _Alignas(16) char stacks[2][CHILD_STACK_SIZE]; /* for a grandchild, and for the child */
    struct spawn spawn;
    pid_t dying;
    char path[PATH_MAX];
};
enum generation { GRANDCHILD, CHILD };

static bool find_program(struct launch *launch)
{
    const char **program = &launch->spawn.arguments[0];
    if (**program != '/' && helper_path_find(launch->path, *program, launch->spawn.settings))
        *program = launch->path;
    return **program == '/';
}

/* The child shares our memory, so it makes bare system calls, for which sanitizers keep no
 * state. Only looking for the program calls the C library. */

static void close_from(int first)
{
    enum { MOST_TO_TRY = 1 << 20 };
    struct rlimit limit;
    if (!kernel_close_from(first, 0) && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int fd = first; (rlim_t)fd < MIN(limit.rlim_cur, MOST_TO_TRY); fd++)
            syscall(SYS_close, fd);
}

static void arrange_descriptors(const int *wanted)
{
    long copies[SPAWN_DESCRIPTORS];
    for (int i = 0; i < SPAWN_DESCRIPTORS; i++)
        copies[i] = wanted[i] < 0 ? -1 : syscall(SYS_fcntl, wanted[i], F_DUPFD, SPAWN_DESCRIPTORS);
    for (int i = 0; i < SPAWN_DESCRIPTORS; i++) {
        syscall(SYS_close, i);
        if (copies[i] >= 0)
            syscall(SYS_dup3, copies[i], i, 0);
        else if (i <= STDERR_FILENO)
            syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    close_from(SPAWN_DESCRIPTORS);
}

static void execute(const struct spawn *spawn)
{
    static const sigset_t none;
    syscall(SYS_chdir, "/");
    kernel_mask_signals(SIG_SETMASK, &none, NULL);
    syscall(SYS_execve, spawn->arguments[0], spawn->arguments, spawn->environment);
}

static int run_program(void *argument)
{
    const struct launch *launch = argument;
    arrange_descriptors(launch->spawn.descriptors);
    syscall(SYS_setsid); /* a Ctrl-C or a hang-up that ends the application must not end it too */
    execute(&launch->spawn);
    return 127;
}

static void wait_for_end(pid_t process)
{
    enum { SYSCALL_PIDFD_OPEN = 434 };
    struct pollfd end = {(int)syscall(SYSCALL_PIDFD_OPEN, process, 0), POLLIN};
    if (end.fd >= 0)
        syscall(SYS_ppoll, &end, 1, &(struct timespec){.tv_nsec = 250 * MILLISECOND}, NULL, 0);
}

/* Ending many threads keeps every core busy, and a supervisor is waiting: both go first. */
static int run_program_afterwards(void *argument)
{
    struct launch *launch = argument;
    syscall(SYS_sched_yield);
    arrange_descriptors(launch->spawn.descriptors);
    wait_for_end(launch->dying);
    if (find_program(launch))
        execute(&launch->spawn);
    return 127;
}

/* With CLONE_VFORK it returns once the child has replaced its memory or has exited. */
static pid_t start(int (*function)(void *), struct launch *launch, enum generation stack, int flags)
{
    sigset_t all, before;
    memset(&all, 0xff, sizeof all);
    sigdelset(&all, SIGSYS);
    kernel_mask_signals(SIG_BLOCK, &all, &before);
    pid_t pid = clone(function, launch->stacks[stack] + CHILD_STACK_SIZE, CLONE_VM | flags, launch);
    kernel_mask_signals(SIG_SETMASK, &before, NULL);
    return pid;
}

static struct launch *prepare(const struct spawn *spawn, struct arena *arena)
{
    struct launch *launch = ARENA_ARRAY(arena, struct launch, 1);
    if (launch)
        launch->spawn = *spawn;
    return launch;
}

pid_t spawn_child(const struct spawn *spawn, struct arena *arena)
{
    struct launch *launch = prepare(spawn, arena);
    return launch && find_program(launch) ? start(run_program, launch, CHILD, CLONE_VFORK | SIGCHLD)
                                          : -1;
}

/* Until its exec() the child keeps our memory, which a successor may need if there is much. And
 * whoever collects a core dump may want to see our descriptors. */
static bool may_leave_early(void)
{
    enum { MOST_KIB = 128 * 1024 };
    struct rusage usage;
    struct rlimit core;
    return !emulator_is_present && !sanitizer_takes_locks() &&
           getrusage(RUSAGE_THREAD, &usage) == 0 && usage.ru_maxrss < MOST_KIB &&
           getrlimit(RLIMIT_CORE, &core) == 0 && core.rlim_cur == 0;
}

/* No port, pipe or lock of ours may outlive us in the child. Other threads keep theirs. */
static bool close_all_but(const int *kept)
{
    int last = -1;
    for (int i = 0; i < SPAWN_DESCRIPTORS; i++)
        last = MAX(last, kept[i]);
    if (!kernel_close_from(last + 1, KERNEL_UNSHARE_FIRST))
        return false;
    for (int fd = 0; fd < last; fd++) {
        bool is_kept = false;
        for (int i = 0; i < SPAWN_DESCRIPTORS; i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
    return true;
}

void spawn_and_leave(const struct spawn *spawn, struct arena *arena)
{
    struct launch *launch = may_leave_early() ? prepare(spawn, arena) : NULL;
    pid_t child = -1;
    if (launch && close_all_but(spawn->descriptors)) {
        launch->dying = getpid();
        child = start(run_program_afterwards, launch, CHILD, SIGCHLD);
    }
    if (child > 0)
        setpgid(child, child); /* it may not run before a supervisor has killed our group */
    else
        spawn_child(spawn, arena);
}

static int leave_an_orphan(void *launch)
{
    start(run_program, launch, GRANDCHILD, CLONE_VFORK | SIGCHLD);
    return 0;
}

void spawn_detached(const struct spawn *spawn, struct arena *arena)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    struct launch *launch = getpid() == 1 || is_subreaper ? NULL : prepare(spawn, arena);
    pid_t go_between =
        launch && find_program(launch) ? start(leave_an_orphan, launch, CHILD, CLONE_VFORK) : -1;
    while (go_between > 0 && waitpid(go_between, NULL, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
}
