/* What starting the helpers and storing a report must not do to a program, or to its store. */
#include "tests/programs/scenario.h"

#include <faultline/faultline.h>

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pid_t own_pid;
static volatile int foreign_runs;

static void count_foreign_run(int number)
{
    (void)number;
    foreign_runs += syscall(SYS_getpid) != own_pid;
}

SCENARIO(signalled_group)
{
    own_pid = getpid();
    REQUIRE(setpgid(0, 0) == 0);
    signal(SIGWINCH, count_foreign_run);
    pid_t sender = fork();
    if (sender == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (kill(-own_pid, SIGWINCH) == 0)
            usleep(50);
    }
    faultline_init(NULL);
    for (int i = 0; i < 40; i++)
        faultline_capture_report("test", FAULTLINE_CAPTURE_UNDISTURBED, NULL, NULL);
    kill(sender, SIGKILL);
    printf("%d\n", foreign_runs);
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

/* The argument says whether the process adopts orphans. */
SCENARIO(recovers)
{
    struct faultline_options options = faultline_default_options();
    options.flags = FAULTLINE_REPORT_FIRST;
    prctl(PR_SET_CHILD_SUBREAPER, strtol(arguments[0], NULL, 10));
    signal(SIGSEGV, recover);
    faultline_init(&options);
    if (!sigsetjmp(recovery, 1))
        fault();
    puts(wait(NULL) < 0 ? "no child" : "a child");
}

/* The arguments are a file, and the flags with which it takes the place of stderr. */
SCENARIO(replaces_stderr)
{
    close(STDERR_FILENO);
    REQUIRE(open(arguments[0], (int)strtol(arguments[1], NULL, 10)) == STDERR_FILENO);
    faultline_init(NULL);
    fault();
}

/* The argument is an inherited descriptor. */
SCENARIO(redirects_stderr)
{
    faultline_init(NULL);
    dup2((int)strtol(arguments[0], NULL, 10), STDERR_FILENO);
    fault();
}

/* The argument is the reporter, which the shell command that follows then spoils. */
SCENARIO(loses_reporter)
{
    struct faultline_options options = faultline_default_options();
    options.reporter = arguments[0];
    REQUIRE(faultline_init(&options) == FAULTLINE_OK);
    REQUIRE(system(arguments[1]) == 0); /* NOLINT(cert-env33-c) */
    fault();
}

static pthread_barrier_t started;

FRAME void *idle_deep_down(void *unused)
{
    volatile char locals[30000];
    locals[0] = 1;
    pthread_barrier_wait(&started);
    idle(unused);
    return (void *)(uintptr_t)locals[0];
}

/* With one thread, a crash makes the same system calls each time. */
SCENARIO(with_context)
{
    faultline_init(NULL);
    faultline_annotate("key", "value");
    faultline_attach_file("program", "/etc/os-release");
    fault();
}

/* The arguments are the store's bytes, the threads, the bytes attached, and the signal. */
SCENARIO(large)
{
    struct faultline_options options = faultline_default_options();
    options.product = "large";
    options.max_bytes = strtoul(arguments[0], NULL, 10);
    faultline_init(&options);
    unsigned threads = (unsigned)strtoul(arguments[1], NULL, 10);
    pthread_barrier_init(&started, NULL, threads);
    while (--threads > 0)
        start_thread(idle_deep_down, NULL);
    pthread_barrier_wait(&started);
    size_t size = strtoul(arguments[2], NULL, 10);
    faultline_attach_memory("state", calloc(1, size + 1), size);
    raise((int)strtol(arguments[3], NULL, 10));
}
