#include "handler/spawn.h"

#include "base/macros.h"
#include "handler/kernel.h"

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
    const struct spawn *spawn;
    char *stacks;
};

/* The child shares our memory, so it makes bare system calls: sanitizers keep state for the rest.
 */

static void close_from(int first)
{
    enum { SYSCALL_CLOSE_RANGE = 436, MOST_TO_TRY = 1 << 20 };
    struct rlimit limit;
    if (syscall(SYSCALL_CLOSE_RANGE, first, ~0U, 0) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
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

static int run_program(void *argument)
{
    const struct spawn *spawn = ((const struct launch *)argument)->spawn;
    arrange_descriptors(spawn->descriptors);
    syscall(SYS_setsid); /* a Ctrl-C or a hang-up that ends the application must not end it too */
    syscall(SYS_chdir, "/");
    static const sigset_t none;
    kernel_mask_signals(SIG_SETMASK, &none, NULL);
    syscall(SYS_execve, spawn->arguments[0], spawn->arguments, spawn->environment);
    return 127;
}

/* Returns once the child has replaced its memory or has exited. */
static pid_t start(int (*function)(void *), char *stack, int exit_signal, struct launch *launch)
{
    sigset_t all, before;
    memset(&all, 0xff, sizeof all);
    sigdelset(&all, SIGSYS);
    kernel_mask_signals(SIG_BLOCK, &all, &before);
    pid_t pid =
        clone(function, stack + CHILD_STACK_SIZE, CLONE_VM | CLONE_VFORK | exit_signal, launch);
    kernel_mask_signals(SIG_SETMASK, &before, NULL);
    return pid;
}

pid_t spawn_child(const struct spawn *spawn, struct arena *arena)
{
    struct launch launch = {spawn, arena_allocate(arena, 1, CHILD_STACK_SIZE)};
    return launch.stacks ? start(run_program, launch.stacks, SIGCHLD, &launch) : -1;
}

static int leave_an_orphan(void *argument)
{
    struct launch *launch = argument;
    start(run_program, launch->stacks + CHILD_STACK_SIZE, SIGCHLD, launch);
    return 0;
}

void spawn_detached(const struct spawn *spawn, struct arena *arena)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    struct launch launch = {spawn, arena_allocate(arena, 2, CHILD_STACK_SIZE)};
    if (getpid() == 1 || is_subreaper || !launch.stacks)
        return;
    pid_t go_between = start(leave_an_orphan, launch.stacks, 0, &launch);
    while (go_between > 0 && waitpid(go_between, NULL, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
}
