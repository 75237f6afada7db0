/* More ways to die, and to stay healthy, for a program that knows nothing of Faultline.
 *
 *   hazards SCENARIO [ARGUMENT]... */
#include "tests/programs/scenario.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>

/* Stacks. */

FRAME int c11_overflower(void *unused)
{
    recurse();
    return unused != NULL;
}

SCENARIO(overflow_c11_thread)
{
    thrd_t thread;
    REQUIRE(thrd_create(&thread, c11_overflower, NULL) == thrd_success);
    thrd_join(thread, NULL);
}

FRAME void overflowing_destructor(void *unused)
{
    recurse();
    zero = unused != NULL;
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

SCENARIO(overflow_in_key_destructor)
{
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, overflowing_destructor) == 0);
    pthread_join(start_thread(set_key, &key), NULL);
}

SCENARIO(small_alternate_stack)
{
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1536;
    char *pages =
        mmap(NULL, 4096 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(pages, 4096, PROT_NONE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = pages + 4096, .ss_size = size}, NULL) == 0);
    fault();
}

FRAME void fiber(void)
{
    fault();
}

SCENARIO(on_fiber)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
    context.uc_link = NULL;
    makecontext(&context, fiber, 0);
    setcontext(&context);
}

/* The fiber's stack is mapped just below that of the thread that runs it. */
static void *overflow_a_fiber(void *unused)
{
    enum { SIZE = 256 * 1024 };
    ucontext_t context;
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(pages, SIZE - 3 * 4096, PROT_NONE) == 0);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = pages + SIZE - 3 * 4096, .ss_size = 3 * 4096};
    context.uc_link = NULL;
    makecontext(&context, recurse, 0);
    setcontext(&context);
    return unused;
}

SCENARIO(overflow_fiber)
{
    overflow_a_fiber(NULL);
}

SCENARIO(overflow_fiber_in_thread)
{
    pthread_join(start_thread(overflow_a_fiber, NULL), NULL);
}

/* Threads. */

static void *do_nothing(void *unused)
{
    return unused;
}

static pthread_barrier_t all_churning;

static void *churn(void *unused)
{
    printf("%d\n", gettid());
    pthread_barrier_wait(&all_churning);
    for (;;) {
        pthread_join(start_thread(do_nothing, NULL), NULL);
        pthread_t sleeper = start_thread(idle, NULL);
        pthread_cancel(sleeper);
        pthread_join(sleeper, NULL);
    }
    return unused;
}

SCENARIO(churning_threads)
{
    pthread_barrier_init(&all_churning, NULL, 5);
    for (int i = 0; i < 4; i++)
        start_thread(churn, NULL);
    pthread_barrier_wait(&all_churning);
    usleep(5000);
    fault();
}

FRAME void *crash_when_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    fault();
    return unused;
}

SCENARIO(cancelled_crasher)
{
    pthread_join(start_thread(crash_when_cancelled, NULL), NULL);
}

FRAME void *exit_on_any_signal(void *unused)
{
    sigset_t all;
    int number;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sigwait(&all, &number);
    _exit(0);
    return unused;
}

SCENARIO(sigwait_thread)
{
    start_thread(exit_on_any_signal, NULL);
    usleep(50000);
    fault();
}

FRAME void *unreachable_sleeper(void *unused)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, 8);
    idle(unused);
    return unused;
}

FRAME void *unreachable_spinner(void *unused)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, 8);
    while (!zero)
        continue;
    return unused;
}

SCENARIO(unreachable_threads)
{
    pthread_setname_np(start_thread(unreachable_sleeper, NULL), "sleeper");
    pthread_setname_np(start_thread(unreachable_spinner, NULL), "spinner");
    usleep(100000);
    fault();
}

/* The process and its surroundings. */

static void hang(void)
{
    idle(NULL);
}

SCENARIO(hanging_atfork)
{
    pthread_atfork(hang, hang, hang);
    fault();
}

SCENARIO(closed_streams)
{
    closefrom(0);
    fault();
}

SCENARIO(data_in_place_of_stderr)
{
    close(STDERR_FILENO);
    REQUIRE(open(arguments[0], O_RDWR | O_CLOEXEC) == STDERR_FILENO);
    fault();
}

SCENARIO(holds_a_mapped_lock)
{
    int fd = open(arguments[0], O_RDONLY);
    int sharing = strcmp(arguments[1], "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
    REQUIRE(flock(fd, LOCK_EX) == 0 && mmap(NULL, 1, PROT_READ, sharing, fd, 0) != MAP_FAILED);
    fault();
}

SCENARIO(ignored_sigchld)
{
    signal(SIGCHLD, SIG_IGN);
    fault();
}

SCENARIO(daemonized)
{
    REQUIRE(daemon(0, 0) == 0);
    closefrom(3);
    fault();
}

SCENARIO(dropped_privileges)
{
    unsigned id = (unsigned)atoi(arguments[0]);
    REQUIRE(setgroups(0, NULL) == 0 && setgid(id) == 0 && setuid(id) == 0);
    fault();
}

SCENARIO(file_size_limit)
{
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, 1024}) == 0);
    fault();
}

SCENARIO(vfork_child_crashes_first)
{
    if (vfork() == 0)
        fault();
    wait(NULL);
    fault();
}

static void deny_syscall(unsigned number, unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0);
}

SCENARIO(trapping_sandbox)
{
    const unsigned denied[] = {SYS_uname, SYS_timer_create, SYS_clone, SYS_getrandom, SYS_getppid};
    for (size_t i = 0; i < sizeof denied / sizeof *denied; i++)
        deny_syscall(denied[i], SECCOMP_RET_TRAP);
    getppid();
}

SCENARIO(sandbox_traps_the_last_signal)
{
    deny_syscall(SYS_rt_tgsigqueueinfo, SECCOMP_RET_TRAP);
    fault();
}

SCENARIO(killing_sandbox)
{
    deny_syscall(SYS_clone, SECCOMP_RET_KILL_PROCESS);
    fault();
}

/* Calls plugin_call() of a library, after running a shell command if there is one. */
SCENARIO(in_plugin)
{
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    REQUIRE(plugin && (!arguments[1] || system(arguments[1]) == 0));
    ((void (*)(void (*)(void)))dlsym(plugin, "plugin_call"))(fault);
}

/* THREADS MAPPINGS LIBRARY-PREFIX LIBRARIES */
SCENARIO(huge)
{
    for (int i = 0; i < atoi(arguments[3]); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s%d", arguments[2], i);
        REQUIRE(dlopen(path, RTLD_NOW));
    }
    for (int i = 1; i < atoi(arguments[0]); i++)
        start_thread(idle, NULL);
    for (int i = 0; i < atoi(arguments[1]); i++)
        REQUIRE(mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                     0) != MAP_FAILED);
    fault();
}

/* Healthy programs. */

static int count_entries(const char *path)
{
    DIR *directory = opendir(path);
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

SCENARIO(describe_self)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("errno %d, dlerror %d, threads %d, descriptors %d, mask empty %d, ", errno,
           dlerror() != NULL, count_entries("/proc/self/task"), count_entries("/proc/self/fd"),
           sigisemptyset(&mask));
    printf("children %d\n", waitpid(-1, NULL, WNOHANG | __WALL) >= 0);
}

static long virtual_size(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages;
}

static void *exit_early(void *unused)
{
    pthread_exit(unused);
}

SCENARIO(threads_come_and_go)
{
    long before = 0;
    for (int round = 0; round < 1000; round++) {
        pthread_t sleeper = start_thread(idle, NULL);
        pthread_join(start_thread(do_nothing, NULL), NULL);
        pthread_join(start_thread(exit_early, NULL), NULL);
        pthread_cancel(sleeper);
        pthread_join(sleeper, NULL);
        if (round == 100)
            before = virtual_size();
    }
    printf("grew by %ld pages\n", virtual_size() - before);
}

SCENARIO(healthy_plugin)
{
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    REQUIRE(plugin);
    pthread_join(start_thread((void *(*)(void *))dlsym(plugin, "plugin_unwind"), NULL), NULL);
}
