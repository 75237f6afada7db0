/* Ends and habits of a program that only a tracer sees, or that a tracer could disturb. */
#include "tests/programs/scenario.h"

#ifdef LINKED
#include <faultline/faultline.h>
#endif

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef LINKED
__attribute__((constructor)) static void start_faultline(void)
{
    struct faultline_options options = faultline_default_options();
    options.product = "Linked";
    options.version = "7.1";
    bool withdraws = getenv("WITHDRAWS_CONSENT");
    options.flags |= withdraws ? 0 : FAULTLINE_REQUIRE_CONSENT;
    REQUIRE(faultline_init(&options) == FAULTLINE_OK);
    REQUIRE(!withdraws || faultline_set_consent(false) == FAULTLINE_OK);
    REQUIRE(!getenv("NOT_DUMPABLE") || prctl(PR_SET_DUMPABLE, 0L) == 0);
    faultline_annotate("customer", "acme");
    faultline_breadcrumb("step", "loaded");
}
#endif

static pthread_barrier_t started;

FRAME void *wait_when_started(void *unused)
{
    pthread_barrier_wait(&started);
    return idle(unused);
}

static void start_idlers(unsigned count)
{
    pthread_barrier_init(&started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        start_thread(wait_when_started, NULL);
    pthread_barrier_wait(&started);
}

/* ---- Deaths in which no handler can run ---- */

SCENARIO(faults)
{
    start_idlers(2);
    fault();
}

SCENARIO(aborts)
{
    abort();
}

SCENARIO(traps)
{
    __asm__ volatile("int3");
}

SCENARIO(is_killed)
{
    start_idlers(3);
    kill(getpid(), SIGKILL);
}

SCENARIO(blocks_and_faults)
{
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    fault();
}

/* Up to the end of the thread's mapping, whose last part is its control block. */
FRAME void *parse(void *unused)
{
    char buffer[256];
    uintptr_t end = ((uintptr_t)pthread_self() | 4095) + 1;
    for (volatile char *at = buffer + zero; (uintptr_t)at < end; at++)
        *at = 'A';
    return unused;
}

SCENARIO(overflows_into_rseq)
{
    pthread_join(start_thread(parse, NULL), NULL);
}

SCENARIO(breaks_its_filter)
{
    const uint32_t kill_process = 0x80000000, trap = 0x30000;
    const struct instruction {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t value;
    } kill_for_getppid[] = {{0x20},
                            {0x15, 0, 1, SYS_getppid},
                            {6, .value = arguments[0] ? trap : kill_process},
                            {6, .value = 0x7fff0000}};
    struct {
        unsigned short count;
        const struct instruction *instructions;
    } filter = {4, kill_for_getppid};
    start_idlers(2);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
            prctl(PR_SET_SECCOMP, 2L, &filter) == 0);
    zero = getppid();
}

FRAME void hoard(void)
{
    enum { CHUNK = 1 << 20 };
    for (char *volatile chunk; (chunk = malloc(CHUNK)) != NULL;)
        memset(chunk, 1, CHUNK);
}

SCENARIO(runs_out_of_memory)
{
    start_idlers(3);
    hoard();
}

/* ---- Handlers of its own ---- */

static void handle_with(void (*handler)(int), int flags)
{
    static char stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void end_as_told(int number)
{
    const char *how = arguments[0];
    if (strcmp(how, "exit") == 0)
        _exit(3);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "sigkill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "fault") == 0)
        null_pointer[1] = 1;
    signal(number, SIG_DFL);
    if (strcmp(how, "raise") == 0)
        raise(number);
    if (strcmp(how, "kill") == 0)
        kill(getpid(), number);
}

SCENARIO(handles)
{
    start_idlers(1);
    handle_with(end_as_told, arguments[1] ? SA_ONSTACK | SA_NODEFER : 0);
    fault();
}

static void fault_in_handler(int number)
{
    (void)number;
    fault();
}

/* The kernel saves the vector registers, and so the token, in the signal's frame. */
SCENARIO(faults_above_a_secret)
{
    signal(SIGUSR1, fault_in_handler);
    kill(getpid(), 0); /* binding the call would put the registers on the stack too */
    __asm__ volatile("movups (%0), %%xmm15" : : "r"(getenv("TOKEN")) : "xmm15");
    kill(getpid(), SIGUSR1);
}

static jmp_buf recovery;

static void jump_away(int number)
{
    _longjmp(recovery, number); /* which leaves the signal blocked */
}

/* The signal frame stays intact in the unused variable. */
FRAME void exit_from_deep_down(void)
{
    char unused[32 * 1024];
    __asm__ volatile("" : : "r"(unused) : "memory");
    _exit(2);
}

SCENARIO(jumps_away)
{
    handle_with(jump_away, 0);
    if (_setjmp(recovery) == 0)
        fault();
    exit_from_deep_down();
}

static char *page;

static void unprotect(int number)
{
    (void)number;
    mprotect(page, 1, PROT_WRITE);
}

SCENARIO(repairs)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle_with(unprotect, 0);
    *(volatile char *)page = 1;
    if (arguments[0])
        abort();
}

/* ---- Healthy programs ---- */

/* Until its standard input has something. */
SCENARIO(polls)
{
    static __thread volatile char secret[32];
    const char *token = getenv("TOKEN");
    for (size_t i = 0; token && token[i] && i < sizeof secret; i++)
        secret[i] = token[i];
    int poller = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    start_idlers((unsigned)strtol(arguments[0], NULL, 10));
    puts("ready");
    printf("%d\n", epoll_wait(poller, &event, 1, (int)strtol(arguments[1], NULL, 10)));
}

static long wait_in(const char *call, long milliseconds)
{
    enum { EPOLL_PWAIT2 = 441 };
    static int poller, sockets[2];
    if (!poller) {
        poller = epoll_create1(0);
        socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
        setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, milliseconds * 1000},
                   sizeof(struct timeval));
    }
    struct epoll_event event;
    struct timespec timeout = {0, milliseconds * 1000000};
    if (strcmp(call, "epoll_wait") == 0)
        return epoll_wait(poller, &event, 1, (int)milliseconds);
    if (strcmp(call, "epoll_pwait2") == 0)
        return syscall(EPOLL_PWAIT2, poller, &event, 1, &timeout, NULL, 0);
    if (strcmp(call, "sigtimedwait") == 0)
        return sigtimedwait(&(sigset_t){0}, NULL, &timeout);
    return read(sockets[0], &event, 1);
}

/* Prints each call's result, and whether it has lasted for its whole timeout. */
SCENARIO(times_out)
{
    enum { MILLISECONDS = 50 };
    puts("ready");
    for (int i = 0; i < 4; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        long result = wait_in(arguments[0], MILLISECONDS) < 0 ? -errno : 0;
        clock_gettime(CLOCK_MONOTONIC, &end);
        long lasted = (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000;
        printf("%ld %s\n", result, lasted >= MILLISECONDS - 10 ? "whole" : "early");
    }
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

FRAME void *lock_both(void *first)
{
    pthread_mutex_lock(first);
    if (pthread_barrier_wait(&started) != 0)
        puts("ready");
    pthread_mutex_lock(first == locks ? locks + 1 : locks);
    return NULL;
}

SCENARIO(deadlocks)
{
    pthread_barrier_init(&started, NULL, 2);
    start_thread(lock_both, locks + 1);
    lock_both(locks);
}

static int read_input(void *unused)
{
    (void)unused;
    puts("ready");
    return read(STDIN_FILENO, &(char){0}, 1) != 1;
}

/* No ptrace request can stop a thread that waits for the child of its vfork(). */
SCENARIO(is_stuck)
{
    static _Alignas(16) char stack[64 * 1024];
    start_idlers(1);
    REQUIRE(clone(read_input, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) > 0);
}

FRAME void *serve(void *unused)
{
    read_input(unused);
    exit(0);
}

SCENARIO(loses_its_main_thread)
{
    start_thread(serve, NULL);
    pthread_exit(NULL);
}

static void *execute(void *unused)
{
    execlp("true", "true", (char *)NULL);
    return unused;
}

SCENARIO(executes_from_a_thread)
{
    start_idlers(2);
    start_thread(execute, NULL);
    idle(NULL);
}

SCENARIO(has_no_children)
{
    REQUIRE(wait(NULL) == -1 && errno == ECHILD);
    printf("%d\n", getpid());
}

/* The daemon crashes when the named pipe is written to. */
SCENARIO(daemonizes)
{
    REQUIRE(daemon(1, 0) == 0);
    close(open(arguments[0], O_RDONLY));
    fault();
}
