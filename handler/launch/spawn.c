#include "handler/launch/spawn.h"

#include "base/file.h"
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/kernel.h"
#include "handler/launch/helper_path.h"
#include "handler/signals/actions.h"

#include <errno.h>
#include <fcntl.h>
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
    _Alignas(16) char helper_stack[CHILD_STACK_SIZE];
    _Alignas(16) char intermediate_stack[CHILD_STACK_SIZE];
    struct spawn spawn;
    char path[PATH_MAX];
    pid_t helper;
    int failure; /* an errno value */
};

/* The child shares our memory, errno included, so it makes bare system calls. */

static void close_from(int first)
{
    enum { MOST_TO_TRY = 1 << 20 };
    struct rlimit limit;
    if (!kernel_close_from(first, 0) && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int fd = first; (rlim_t)fd < MIN(limit.rlim_cur, MOST_TO_TRY); fd++)
            native_syscall(SYS_close, fd, 0, 0, 0);
}

static void arrange_descriptors(const int *wanted, int count)
{
    long copies[SPAWN_DESCRIPTORS + SPAWN_EXTRA_LIMIT];
    for (int i = 0; i < count; i++)
        copies[i] = wanted[i] < 0 ? -1 : native_syscall(SYS_fcntl, wanted[i], F_DUPFD, count, 0);
    for (int i = 0; i < count; i++) {
        native_syscall(SYS_close, i, 0, 0, 0);
        if (copies[i] >= 0)
            native_syscall(SYS_dup3, copies[i], i, 0, 0);
        else if (i <= STDERR_FILENO)
            native_syscall(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDWR, 0);
    }
    close_from(count);
}

/* The application's handlers must not run in its memory, and a signal that was sent to its group
 * is not for the helper. SIGSYS is left to whatever emulates a sandbox's trapped calls. */
static void reset_signals(void)
{
    const struct kernel_action by_default = {0}, ignore = {(signal_entry *)(uintptr_t)SIG_IGN};
    static const sigset_t none;
    sigset_t pending = none;
    native_syscall(SYS_rt_sigpending, (long)&pending, KERNEL_SIGSET_SIZE, 0, 0);
    for (int number = 1; number <= 8 * KERNEL_SIGSET_SIZE; number++) {
        if (sigismember(&pending, number) == 1)
            kernel_sigaction(number, &ignore, NULL);
        if (number != SIGSYS && number != SIGKILL && number != SIGSTOP)
            kernel_sigaction(number, &by_default, NULL);
    }
    kernel_mask_signals(SIG_SETMASK, &none, NULL);
}

static int run_program(void *argument)
{
    struct launch *launch = argument;
    const struct spawn *spawn = &launch->spawn;
    arrange_descriptors(spawn->descriptors, SPAWN_DESCRIPTORS + (int)spawn->extra_count);
    /* A Ctrl-C or a hang-up that ends the application must not end it too. */
    native_syscall(SYS_setsid, 0, 0, 0, 0);
    native_syscall(SYS_chdir, (long)"/", 0, 0, 0);
    reset_signals();
    launch->failure = (int)-native_syscall(SYS_execve, (long)launch->path, (long)spawn->arguments,
                                           (long)spawn->environment, 0);
    return 127;
}

/* Returns once the child has replaced its memory or has exited. */
static pid_t start(int (*function)(void *), struct launch *launch, char *stack, int exit_signal)
{
    sigset_t all, before;
    memset(&all, 0xff, sizeof all);
    sigdelset(&all, SIGSYS);
    kernel_mask_signals(SIG_BLOCK, &all, &before);
    pid_t pid =
        clone(function, stack + CHILD_STACK_SIZE, CLONE_VM | CLONE_VFORK | exit_signal, launch);
    if (pid < 0)
        launch->failure = errno;
    kernel_mask_signals(SIG_SETMASK, &before, NULL);
    return pid;
}

static int start_helper(void *argument)
{
    struct launch *launch = argument;
    launch->helper = start(run_program, launch, launch->helper_stack, SIGCHLD);
    return 0;
}

static void reap(pid_t child)
{
    while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
        continue;
}

/* exec() wakes us an instant before it drops our memory, which keeps the executable busy and mapped
 * files locked. The child gets its new name after that. */
static void wait_for_new_name(pid_t child)
{
    enum { ROUNDS = 2000, NAME_SIZE = 16 };
    char path[32], ours[NAME_SIZE] = "", theirs[NAME_SIZE + 1];
    atomic_int never_changes = 0;
    prctl(PR_GET_NAME, ours);
    text_print(path, sizeof path, "/proc/%d/comm", child);
    for (long round = 1; round <= ROUNDS; round++) {
        ssize_t length = file_read_start(path, theirs, sizeof theirs);
        if (length != (ssize_t)strlen(ours) + 1 || memcmp(ours, theirs, strlen(ours)) != 0)
            return;
        kernel_wait(&never_changes, 0, (uint64_t)round * MICROSECOND);
    }
}

pid_t spawn_helper(const struct spawn *spawn, struct arena *arena, struct faultline_error *error)
{
    struct launch *launch = ARENA_ARRAY(arena, struct launch, 1);
    if (!launch) {
        error_set(error, FAULTLINE_ERROR_MEMORY, "no memory is left to run %s",
                  spawn->arguments[0]);
        return -1;
    }
    if (!helper_path_find(launch->path, spawn->arguments[0], spawn->settings, error))
        return -1;
    launch->spawn = *spawn;
    launch->spawn.arguments[0] = launch->path;
    if (spawn->parent == SPAWN_ORPHAN)
        reap(start(start_helper, launch, launch->intermediate_stack, 0));
    else
        start_helper(launch);
    if (launch->failure) {
        if (spawn->parent == SPAWN_CHILD)
            reap(launch->helper);
        errno = launch->failure;
        error_from_errno(error, "cannot run %s", launch->path);
        return -1;
    }
    if (spawn->parent == SPAWN_CHILD)
        wait_for_new_name(launch->helper);
    return launch->helper;
}

bool spawn_adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return getpid() == 1 || is_subreaper;
}

void spawn_kill_and_reap(pid_t child)
{
    kill(child, SIGKILL);
    reap(child);
}
