/* A healthy program that prints what it can see of signals. It must print the same with Faultline
 * as without. */
#include "tests/programs/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

static void handle(int number, void (*handler)(int), unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    sigaddset(&action.sa_mask, SIGWINCH);
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static unsigned long long bits_of(const sigset_t *set)
{
    unsigned long long bits = 0;
    for (int number = 1; number <= 64; number++)
        bits |= (unsigned long long)(sigismember(set, number) == 1) << (number - 1);
    return bits;
}

static void print_mask(const char *when)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    printf("%s: mask %llx\n", when, bits_of(&mask));
}

/* Zero stands for every signal. */
static void change_mask(int how, int number)
{
    sigset_t set;
    sigfillset(&set);
    if (number) {
        sigemptyset(&set);
        sigaddset(&set, number);
    }
    REQUIRE(sigprocmask(how, &set, NULL) == 0);
}

static void note(int number)
{
    printf("handler of %d\n", number);
    print_mask("in it");
}

static void print_action(int number)
{
    unsigned portable = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER | SA_RESTART;
    struct sigaction action;
    REQUIRE(sigaction(number, NULL, &action) == 0);
    printf("%d: %s, flags %x, mask %llx\n", number,
           action.sa_handler == SIG_DFL   ? "default"
           : action.sa_handler == SIG_IGN ? "ignored"
           : action.sa_handler == note    ? "note"
                                          : "unknown",
           (unsigned)action.sa_flags & portable, bits_of(&action.sa_mask));
}

/* ---- Actions ---- */

SCENARIO(reads_actions)
{
    for (int number = 1; number < 32; number++)
        print_action(number);
    const int numbers[] = {SIGSEGV, SIGABRT, SIGUSR1};
    const unsigned flags[] = {0, SA_ONSTACK, SA_RESETHAND, SA_NODEFER | SA_RESTART};
    for (size_t i = 0; i < 12; i++) {
        int number = numbers[i % 3];
        handle(number, note, flags[i / 3]);
        print_action(number);
        raise(number);
        printf("signal() gives ours: %d\n", signal(number, SIG_DFL) == note);
        print_action(number);
        printf("and then the default: %d\n", sysv_signal(number, note) == SIG_DFL);
        raise(number);
        printf("once: %d\n", signal(number, SIG_IGN) == SIG_DFL);
        raise(number);
    }
    printf("refused: %d %d\n", signal(SIGKILL, note) == SIG_ERR, sigaction(99, NULL, NULL));
}

SCENARIO(has_more_handlers_than_relays)
{
    for (int i = 0; i < 200; i++) {
        struct sigaction action = {.sa_handler = note};
        sigaddset(&action.sa_mask, 34 + i % 20);
        sigaddset(&action.sa_mask, 54 + i / 20);
        sigaction(SIGSEGV, &action, NULL);
        print_action(SIGSEGV);
        raise(SIGSEGV);
    }
}

SCENARIO(vfork_child_resets_its_signals)
{
    handle(SIGSEGV, note, 0);
    if (vfork() == 0) {
        signal(SIGSEGV, SIG_DFL); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    wait(NULL);
    raise(SIGSEGV);
}

/* ---- Masks ---- */

static void *report_mask(void *unused)
{
    print_mask("new thread");
    return unused;
}

static void block_all(int number)
{
    (void)number;
    change_mask(SIG_BLOCK, 0);
}

static volatile char *volatile page;

static void repair(int number)
{
    (void)number;
    mprotect((void *)page, 1, PROT_READ | PROT_WRITE);
}

static void survive_a_fault(const char *when)
{
    print_mask(when);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
}

SCENARIO(reads_masks)
{
    const int steps[][2] = {{SIG_BLOCK, SIGSEGV},     {SIG_BLOCK, SIGUSR1},  {SIG_BLOCK, SIGSTKFLT},
                            {SIG_UNBLOCK, SIGSEGV},   {SIG_SETMASK, 0},      {SIG_UNBLOCK, SIGBUS},
                            {SIG_UNBLOCK, SIGSTKFLT}, {SIG_SETMASK, SIGFPE}, {SIG_UNBLOCK, 0}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        change_mask(steps[i][0], steps[i][1]);
        print_mask("changed");
        pthread_join(start_thread(report_mask, NULL), NULL);
    }
    printf("refused: %d\n", sigprocmask(99, &(sigset_t){0}, NULL) == -1 && errno == EINVAL);
}

/* Each of these restores the mask without any call of sigprocmask(). */
SCENARIO(mask_is_restored_unseen)
{
    static sigjmp_buf jump;
    static ucontext_t context;
    static volatile int has_switched;
    handle(SIGSEGV, repair, 0);
    handle(SIGUSR1, block_all, 0);
    raise(SIGUSR1);
    survive_a_fault("after a handler");
    if (sigsetjmp(jump, 1) == 0) {
        change_mask(SIG_BLOCK, SIGSEGV);
        siglongjmp(jump, 1);
    }
    survive_a_fault("after a jump");
    getcontext(&context);
    if (!has_switched++) {
        change_mask(SIG_BLOCK, 0);
        setcontext(&context);
    }
    survive_a_fault("after a switch");
}

static void block_all_briefly(int number)
{
    sigset_t before;
    (void)number;
    sigprocmask(SIG_BLOCK, NULL, &before);
    change_mask(SIG_BLOCK, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* A signal that is blocked stays pending. */
static void survive_a_sent_signal(const char *when)
{
    sigset_t all;
    sigfillset(&all);
    print_mask(when);
    kill(getpid(), SIGBUS);
    printf("got %d\n", sigwaitinfo(&all, NULL));
}

/* These go back to a mask that blocks faults, or to one that only looks like it. */
SCENARIO(blocking_mask_is_restored_unseen)
{
    static sigjmp_buf jump;
    handle(SIGSEGV, repair, 0);
    handle(SIGUSR1, block_all_briefly, 0);
    change_mask(SIG_BLOCK, 0);
    if (sigsetjmp(jump, 1) == 0) {
        change_mask(SIG_UNBLOCK, 0);
        siglongjmp(jump, 1);
    }
    survive_a_sent_signal("after a jump");
    /* NOLINTBEGIN(clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        change_mask(SIG_UNBLOCK, 0);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-unix.Vfork) */
    change_mask(SIG_UNBLOCK, SIGCHLD);
    change_mask(SIG_BLOCK, SIGCHLD);
    survive_a_sent_signal("after a child");
    raise(SIGUSR1);
    ppoll(NULL, 0, NULL, &(sigset_t){0});
    survive_a_sent_signal("after ppoll");

    change_mask(SIG_UNBLOCK, SIGSEGV);
    if (sigsetjmp(jump, 1) == 0) {
        change_mask(SIG_BLOCK, 0);
        siglongjmp(jump, 1);
    }
    survive_a_fault("after a jump to nearly all");
    change_mask(SIG_BLOCK, 0);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    sigrelse(SIGSEGV);
    survive_a_fault("after sigrelse");
}

SCENARIO(suspends_with_a_wider_mask)
{
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGUSR1);
    handle(SIGUSR1, note, SA_ONSTACK);
    change_mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    sigsuspend(&others);
    print_mask("after it");
}

SCENARIO(waits_for_sent_signals)
{
    sigset_t all, pending, none;
    siginfo_t info;
    sigfillset(&all);
    sigemptyset(&none);
    change_mask(SIG_BLOCK, 0);
    start_thread(idle, NULL);
    const int numbers[] = {SIGSEGV, SIGBUS, SIGTRAP, SIGABRT};
    for (size_t i = 0; i < 8; i++) {
        if (i % 2)
            kill(getpid(), numbers[i / 2]);
        else
            raise(numbers[i / 2]);
        REQUIRE(sigwaitinfo(&all, &info) > 0);
        printf("got %d, code %d, own %d\n", info.si_signo, info.si_code, info.si_pid == getpid());
        print_mask("after it");
    }
    raise(SIGFPE);
    sigpending(&pending);
    printf("pending %llx\n", bits_of(&pending));
    struct signalfd_siginfo read_info;
    REQUIRE(read(signalfd(-1, &all, 0), &read_info, sizeof read_info) > 0);
    printf("read %u\n", read_info.ssi_signo);
    handle(SIGILL, note, 0);
    raise(SIGILL);
    puts("raised");
    sigsuspend(&none);
    raise(SIGILL);
    puts("raised");
    change_mask(SIG_UNBLOCK, SIGILL);
}

/* The child shows what the kernel has, as long as it does not get the library itself. */
SCENARIO(passes_on_its_signals)
{
    char *words[] = {"grep", "^Sig[BI]", "/proc/self/status", NULL}, *nothing[] = {NULL};
    pid_t child;
    change_mask(SIG_BLOCK, arguments[0] ? SIGBUS : 0);
    signal(SIGTRAP, SIG_IGN);
    REQUIRE(posix_spawnp(&child, "grep", NULL, NULL, words, nothing) == 0);
    wait(NULL);
    if (vfork() == 0)
        _exit(execve("/bin/grep", words, nothing));
    wait(NULL);
    if (fork() == 0)
        _exit(fexecve(open("/bin/grep", O_RDONLY), words, nothing));
    wait(NULL);
    printf("failed: %d\n", execl("/nowhere", "x", NULL) == -1 && errno == ENOENT);
    print_mask("after it");
    execle("/bin/grep", words[0], words[1], words[2], NULL, nothing);
}

SCENARIO(prints_inherited)
{
    print_mask("inherited");
    print_action(SIGTRAP);
    print_action(SIGABRT);
}

SCENARIO(passes_them_on_twice)
{
    change_mask(SIG_BLOCK, SIGBUS);
    signal(SIGTRAP, SIG_IGN);
    signal(SIGABRT, SIG_IGN);
    char self[4096] = "";
    REQUIRE(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    execlp("env", "env", self, "prints_inherited", NULL);
}

/* ---- Stacks ---- */

static _Thread_local char *interrupted_stack;

static void print_stack(const char *when, const stack_t *stack)
{
    printf("%s: flags %d, size %zu\n", when, stack->ss_flags, stack->ss_size);
}

static void use_much_stack(int number, siginfo_t *info, void *context)
{
    char text[200000];
    stack_t stack;
    snprintf(text, sizeof text, "%0199000d", number);
    sigaltstack(NULL, &stack);
    printf("signal %d, on the interrupted stack %d\n", info->si_signo,
           interrupted_stack > text && interrupted_stack - text < 220000);
    print_stack("asked", &stack);
    printf("in its context: size %zu\n", ((ucontext_t *)context)->uc_stack.ss_size);
    print_mask("in it");
}

static void *signal_self(void *number)
{
    volatile double kept = 1.5;
    interrupted_stack = __builtin_frame_address(0);
    double in_register = kept * 3;
    raise((int)(intptr_t)number);
    printf("%g\n", in_register);
    return NULL;
}

SCENARIO(onstack_handlers)
{
    static char own[256 * 1024];
    struct sigaction action = {.sa_sigaction = use_much_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    stack_t before;
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, NULL);
    for (int round = 0; round < 3; round++) {
        signal_self((void *)SIGUSR1);
        signal_self((void *)SIGBUS);
        signal_self((void *)SIGSEGV);
        pthread_join(start_thread(signal_self, (void *)SIGUSR1), NULL);
        sigaltstack(&(stack_t){own, round ? SS_DISABLE : 0, sizeof own}, &before);
        print_stack("replaced", &before);
    }
}

static ucontext_t scheduler, fibers[2];
static volatile int running;

static void preempt(int number)
{
    volatile int own = running;
    swapcontext(&fibers[running], &scheduler);
    printf("signal %d resumed in fiber %d\n", number, own);
}

static void run_fiber(void)
{
    volatile int own = running;
    raise(SIGALRM);
    printf("fiber %d ends\n", own);
}

/* Both fibers are inside the handler at once. */
SCENARIO(handler_switches_contexts)
{
    handle(SIGALRM, preempt, SA_ONSTACK);
    for (int step = 0; step < 4; step++) {
        ucontext_t *fiber = &fibers[running = step % 2];
        if (step < 2) {
            getcontext(fiber);
            fiber->uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
            fiber->uc_link = &scheduler;
            makecontext(fiber, run_fiber, 0);
        }
        swapcontext(&scheduler, fiber);
    }
}

/* ---- The process ---- */

/* As Redis's memory test and conservative collectors do. */
SCENARIO(reads_all_writable_memory)
{
    char line[512], mode[5];
    unsigned long at, end;
    start_thread(idle, NULL);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx %4s", &at, &end, mode) == 3 && mode[1] == 'w')
            for (; at < end; at += 4096)
                (void)*(volatile char *)at;
    puts("read");
}

static void *do_nothing(void *unused)
{
    return unused;
}

#ifdef SYS_mmap2
#define SYS_MMAP SYS_mmap2
#else
#define SYS_MMAP SYS_mmap
#endif

/* The last argument, if given, adds sigaltstack to what the C library needs for threads. */
SCENARIO(starts_threads_in_a_sandbox)
{
    const int allowed[] = {SYS_MMAP,
                           SYS_mprotect,
                           SYS_munmap,
                           SYS_madvise,
                           SYS_clone,
                           435 /* clone3 */,
                           SYS_rt_sigprocmask,
                           SYS_rt_sigaction,
                           SYS_futex,
                           SYS_rseq,
                           SYS_set_robust_list,
                           SYS_exit,
                           SYS_brk,
                           SYS_getrandom,
                           SYS_write,
                           SYS_exit_group,
                           arguments[0] ? SYS_sigaltstack : SYS_write};
    enum { COUNT = sizeof allowed / sizeof *allowed, THREADS = 300 };
    struct sock_filter filter[COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    for (int i = 0; i < COUNT; i++)
        filter[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                                     (unsigned)allowed[i], COUNT - i, 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT + 3, filter}) ==
            0);
    change_mask(SIG_BLOCK, 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(do_nothing, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("joined");
}

SCENARIO(vfork_child_aborts)
{
    int state;
    if (vfork() == 0)
        abort(); /* NOLINT(clang-analyzer-unix.Vfork) */
    wait(NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    printf("can be cancelled: %d\n", state == PTHREAD_CANCEL_ENABLE);
    print_mask("after it");
}

/* In KiB, with so many threads. */
SCENARIO(prints_address_space)
{
    long pages = 0;
    for (int i = atoi(arguments[0]); i > 0; i--)
        start_thread(idle, NULL);
    REQUIRE(fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages) == 1);
    printf("%ld\n", pages * (getpagesize() / 1024));
}
