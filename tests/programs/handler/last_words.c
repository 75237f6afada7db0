/* Crashes of a program that knows nothing of Faultline, and that blocks signals, has crash handlers
 * of its own, or overwrites what a handler needs. */
#include "tests/programs/scenario.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static void handle(int number, void (*handler)(int), unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void block_all(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

FRAME void *worker(void *unused)
{
    fault();
    return unused;
}

static void say_and_raise(int number)
{
    puts("own report");
    signal(number, SIG_DFL);
    raise(number);
}

static void say_and_kill(int number)
{
    puts("own report");
    signal(number, SIG_DFL);
    kill(getpid(), number);
    usleep(100000);
}

static void say_and_abort(int number)
{
    printf("own report of %d\n", number);
    abort();
}

static void say(int number)
{
    printf("own report of %d\n", number);
}

SCENARIO(blocked)
{
    block_all();
    fault();
}

SCENARIO(blocked_by_its_parent)
{
    block_all();
    pthread_join(start_thread(worker, NULL), NULL);
}

SCENARIO(blocked_before_exec)
{
    block_all();
    execl("/proc/self/exe", "last_words", "plainly", NULL);
}

SCENARIO(plainly)
{
    fault();
}

/* The kernel does not run the handler of a blocked fault. */
SCENARIO(blocked_with_a_handler)
{
    handle(SIGSEGV, say_and_abort, 0);
    block_all();
    fault();
}

SCENARIO(one_shot)
{
    handle(SIGSEGV, say, SA_RESETHAND);
    fault();
}

SCENARIO(one_shot_raises)
{
    sysv_signal(SIGSEGV, say_and_raise);
    fault();
}

SCENARIO(handler_raises)
{
    handle(SIGSEGV, say_and_raise, SA_ONSTACK);
    fault();
}

SCENARIO(handler_kills_from_a_thread)
{
    handle(SIGSEGV, say_and_kill, arguments[0] ? SA_NODEFER : 0);
    pthread_join(start_thread(worker, NULL), NULL);
}

SCENARIO(handler_aborts)
{
    handle(SIGSEGV, say_and_abort, 0);
    fault();
}

SCENARIO(handler_blocks_all_and_aborts)
{
    struct sigaction action = {.sa_handler = say_and_abort};
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    fault();
}

static void fault_again(int number)
{
    handle(number, say_and_abort, 0);
    *(volatile int *)8 = 1;
}

SCENARIO(handler_faults_too)
{
    handle(SIGSEGV, fault_again, SA_NODEFER);
    fault();
}

static sigjmp_buf recovery;

static void jump_away(int number)
{
    siglongjmp(recovery, number);
}

/* Its untouched frame covers what the handler has left on the stack. */
FRAME void abort_further_down(void)
{
    volatile char unused[64 * 1024];
    unused[0] = 0;
    if (!unused[0])
        abort();
}

SCENARIO(recovers_and_later_aborts)
{
    handle(SIGSEGV, jump_away, 0);
    if (sigsetjmp(recovery, !arguments[0]) == 0) /* or else SIGSEGV stays blocked */
        fault();
    abort_further_down();
}

SCENARIO(blocks_and_aborts)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    assert(!arguments[0]);
    abort();
}

SCENARIO(default_is_set_again)
{
    signal(SIGSEGV, SIG_DFL);
    fault();
}

SCENARIO(handler_returns_into_abort)
{
    handle(SIGABRT, say, 0);
    abort();
}

/* Without an alternate stack of the program's own, the handler cannot run. */
SCENARIO(overflows_with_a_handler)
{
    handle(SIGSEGV, say_and_abort, arguments[0] ? SA_ONSTACK : 0);
    recurse();
}

/* It stops short of the thread's rseq area, without which the kernel delivers no signal. */
FRAME void *parse(void *fill)
{
    char buffer[256];
    char *volatile start = buffer;
    memset(start, (int)(intptr_t)fill, (size_t)((char *)pthread_self() + 1024 - start));
    fault();
    return NULL;
}

SCENARIO(overwrites_its_thread_block)
{
    pthread_join(start_thread(parse, (void *)(intptr_t)atoi(arguments[0])), NULL);
}

FRAME void runaway(volatile char *at)
{
    while (!zero)
        *at++ = 'A';
}

SCENARIO(overflows_a_large_block)
{
    runaway(malloc(4000000));
}

/* Every large mapping that belongs to no file and to no stack in use. */
SCENARIO(overwrites_spare_memory)
{
    char line[512], mode[5];
    unsigned long start, end;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int follows_fence = 0; fgets(line, sizeof line, maps); follows_fence = mode[0] == '-')
        if (sscanf(line, "%lx-%lx %4s", &start, &end, mode) == 3 && follows_fence &&
            mode[1] == 'w' && !strpbrk(line, "/[") && end - start > 600 * 1024UL) {
            memset((void *)start, 'A', 600 * 1024UL);
            puts("overwritten");
        }
    fault();
}
