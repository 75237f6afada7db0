/* A program with fault handlers of its own, installed before or after Faultline's. */
#include "tests/programs/scenario.h"

#include <faultline/faultline.h>

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static volatile char *page;
static jmp_buf recovery;
static volatile int repetition;
static struct sigaction displaced;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), unsigned flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = (int)(SA_SIGINFO | flags)};
    REQUIRE(sigaction(number, &action, &displaced) == 0);
}

static void start(void)
{
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(faultline_init(NULL) == FAULTLINE_OK);
}

#define HANDLER(name)                                                                              \
    static void name(__attribute__((unused)) int number, __attribute__((unused)) siginfo_t *info,  \
                     __attribute__((unused)) void *context)

HANDLER(repair)
{
    if (info->si_addr == page)
        mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE);
}

HANDLER(note_and_return)
{
    puts("handler");
}

/* The same instruction faults again and again, with the same registers. */
SCENARIO(repairs_and_then_crashes)
{
    handle(SIGSEGV, repair, 0);
    start();
    errno = EDOM;
    for (repetition = 0; repetition < 2000; repetition++) {
        mprotect((void *)page, 4096, PROT_NONE);
        *page = 1;
    }
    printf("healthy, errno kept %d\n", errno == EDOM);
    if (arguments[0])
        fault();
}

static void *repair_later(void *unused)
{
    usleep(200000);
    mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
    return unused;
}

HANDLER(just_return) {}

SCENARIO(waits_for_another_thread_to_repair)
{
    handle(SIGSEGV, just_return, 0);
    start();
    start_thread(repair_later, NULL);
    *page = 1;
}

SCENARIO(repairs_once)
{
    handle(SIGSEGV, repair, SA_RESETHAND);
    start();
    *page = 1;
    puts("healthy");
    fault();
}

HANDLER(jump_away)
{
    longjmp(recovery, 1);
}

SCENARIO(jumps_away_and_then_aborts)
{
    handle(SIGSEGV, jump_away, SA_NODEFER);
    start();
    for (repetition = 0; repetition < 3; repetition++)
        if (setjmp(recovery) == 0)
            fault();
    puts("healthy");
    abort();
}

HANDLER(exit_seven)
{
    _exit(7);
}

HANDLER(abort_now)
{
    abort();
}

HANDLER(restore_default)
{
    signal(number, SIG_DFL);
}

HANDLER(raise_again)
{
    signal(number, SIG_DFL);
    raise(number);
}

SCENARIO(crashes_with_handler)
{
    const char *kind = arguments[0];
    handle(SIGSEGV,
           strcmp(kind, "exits") == 0      ? exit_seven
           : strcmp(kind, "aborts") == 0   ? abort_now
           : strcmp(kind, "defaults") == 0 ? restore_default
                                           : raise_again,
           0);
    start();
    fault();
}

SCENARIO(handles_sigabrt)
{
    handle(SIGABRT, note_and_return, 0);
    start();
    raise(SIGABRT);
    puts("healthy");
    abort();
}

SCENARIO(ignores_signals)
{
    signal(SIGSEGV, SIG_IGN);
    signal(SIGTRAP, SIG_IGN);
    start();
    kill(getpid(), SIGSEGV);
    raise(SIGTRAP);
    puts("healthy");
    fault();
}

HANDLER(chain_and_go_on)
{
    displaced.sa_sigaction(number, info, context);
    _exit(7);
}

SCENARIO(later_handler_chains)
{
    start();
    handle(SIGSEGV, chain_and_go_on, 0);
    start();
    fault();
}

SCENARIO(later_handler_gives_up)
{
    start();
    handle(SIGSEGV, strcmp(arguments[0], "raises") == 0 ? raise_again : restore_default, 0);
    fault();
}

SCENARIO(earlier_handler_raises_at_once)
{
    handle(SIGSEGV, raise_again, SA_NODEFER);
    start();
    fault();
}

SCENARIO(restores_ours_without_flags)
{
    sighandler_t (*set)(int, sighandler_t) = arguments[0] ? ssignal : signal;
    start();
    set(SIGSEGV, signal(SIGSEGV, SIG_IGN));
    fault();
}

SCENARIO(shutdown_restores)
{
    struct sigaction segv, bus;
    stack_t stack;
    handle(SIGSEGV, exit_seven, 0);
    start();
    start();
    faultline_shutdown();
    sigaction(SIGSEGV, NULL, &segv);
    sigaction(SIGBUS, NULL, &bus);
    sigaltstack(NULL, &stack);
    printf("%d %d %d\n", segv.sa_sigaction == exit_seven, bus.sa_handler == SIG_DFL,
           stack.ss_flags == SS_DISABLE);
    if (arguments[0])
        start();
    abort();
}

SCENARIO(opts_out)
{
    start();
    signal(SIGSEGV, SIG_DFL);
    fault();
}

static bool restart(const struct faultline_crash *crash, void *unused)
{
    return execl("/bin/grep", "grep", "SigBlk", "/proc/self/status", NULL) || crash || unused;
}

SCENARIO(restarts_from_its_callback)
{
    struct faultline_options options = faultline_default_options();
    sigset_t blocked = {0};
    options.callback = restart;
    REQUIRE(faultline_init(&options) == FAULTLINE_OK);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    fault();
}

static void *fail_to_start(void *unused)
{
    REQUIRE(faultline_init(&(struct faultline_options){0}) != FAULTLINE_OK);
    return unused;
}

SCENARIO(fails_in_two_threads)
{
    struct faultline_options options = faultline_default_options();
    options.directory = "";
    REQUIRE(faultline_init(&options) != FAULTLINE_OK);
    pthread_join(start_thread(fail_to_start, NULL), NULL);
    puts(faultline_init_error());
}
