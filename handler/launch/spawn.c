#include "handler/launch/spawn.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/launch/helper_path.h"
#include "handler/sanitizer.h"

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
    _Alignas(16) char stacks[2][CHILD_STACK_SIZE]; /* for a grandchild, and for the child */
    struct spawn spawn;
    pid_t child;
    atomic_int shares_memory; /* the kernel clears it */
    cpu_set_t cpus;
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

/* The child shares our memory, errno included, so it makes bare system calls. */

static void close_from(int first)
{
    enum { MOST_TO_TRY = 1 << 20 };
    struct rlimit limit;
    if (!kernel_close_from(first, 0) && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int fd = first; (rlim_t)fd < MIN(limit.rlim_cur, MOST_TO_TRY); fd++)
            native_syscall(SYS_close, fd, 0, 0, 0);
}

static void arrange_descriptors(const int *wanted)
{
    long copies[SPAWN_DESCRIPTORS];
    for (int i = 0; i < SPAWN_DESCRIPTORS; i++)
        copies[i] = wanted[i] < 0
                        ? -1
                        : native_syscall(SYS_fcntl, wanted[i], F_DUPFD, SPAWN_DESCRIPTORS, 0);
    for (int i = 0; i < SPAWN_DESCRIPTORS; i++) {
        native_syscall(SYS_close, i, 0, 0, 0);
        if (copies[i] >= 0)
            native_syscall(SYS_dup3, copies[i], i, 0, 0);
        else if (i <= STDERR_FILENO)
            native_syscall(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDWR, 0);
    }
    close_from(SPAWN_DESCRIPTORS);
}

static int run_program(void *argument)
{
    static const sigset_t none;
    const struct spawn *spawn = &((const struct launch *)argument)->spawn;
    arrange_descriptors(spawn->descriptors);
    /* A Ctrl-C or a hang-up that ends the application must not end it too. */
    native_syscall(SYS_setsid, 0, 0, 0, 0);
    native_syscall(SYS_chdir, (long)"/", 0, 0, 0);
    kernel_mask_signals(SIG_SETMASK, &none, NULL);
    native_syscall(SYS_execve, (long)spawn->arguments[0], (long)spawn->arguments,
                   (long)spawn->environment, 0);
    return 127;
}

/* With CLONE_VFORK it returns once the child has replaced its memory or has exited. */
static pid_t start(int (*function)(void *), struct launch *launch, enum generation stack, int flags)
{
    sigset_t all, before;
    memset(&all, 0xff, sizeof all);
    sigdelset(&all, SIGSYS);
    kernel_mask_signals(SIG_BLOCK, &all, &before);
    pid_t pid = clone(function, launch->stacks[stack] + CHILD_STACK_SIZE, CLONE_VM | flags, launch,
                      NULL, NULL, &launch->shares_memory);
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

/* A sandbox might kill us for the attempt, and ThreadSanitizer and emulators cannot follow it. */
bool spawn_may_go_ahead(void)
{
    return !emulator_is_present && !sanitizer_takes_locks() &&
           native_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0) == 0;
}

static int find_and_run_program(void *launch)
{
    return find_program(launch) ? run_program(launch) : 127;
}

static void place_child(const struct launch *launch, const cpu_set_t *cpus)
{
    native_syscall(SYS_sched_setaffinity, launch->child, sizeof *cpus, (long)cpus, 0);
}

struct launch *spawn_ahead(const struct spawn *spawn, struct arena *arena)
{
    struct launch *launch = prepare(spawn, arena);
    unsigned own_cpu;
    if (!launch || native_syscall(SYS_getcpu, (long)&own_cpu, 0, 0, 0) != 0 ||
        native_syscall(SYS_sched_getaffinity, 0, sizeof launch->cpus, (long)&launch->cpus, 0) < 0 ||
        CPU_COUNT(&launch->cpus) < 2)
        return NULL;
    launch->shares_memory = true;
    launch->child = start(find_and_run_program, launch, CHILD, CLONE_CHILD_CLEARTID | SIGCHLD);
    if (launch->child < 0)
        return NULL;
    /* The scheduler may have queued it behind us. */
    cpu_set_t others = launch->cpus;
    CPU_CLR(own_cpu, &others);
    place_child(launch, &others);
    return launch;
}

void spawn_await(struct launch *launch)
{
    /* It is usually about to finish, and waking from a sleep would take longer. */
    uint64_t end = clock_read(CLOCK_MONOTONIC) + 300 * MICROSECOND;
    while (launch->shares_memory && clock_read(CLOCK_MONOTONIC) < end)
        continue;
    place_child(launch, &launch->cpus);
    while (launch->shares_memory)
        kernel_wait(&launch->shares_memory, true, 100 * MICROSECOND);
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
