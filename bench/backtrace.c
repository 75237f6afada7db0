/* Times faultline_backtrace() beside libunwind's unw_backtrace() and the C library's backtrace(),
 * in one process, on stacks of several shapes.
 *
 *   build/bench/backtrace build/bench/backtrace.so
 *
 * The library is this file too, built with -DLIBRARY. */
#include <stddef.h>

typedef void walk_function(int depth, void (*leaf)(void));

#define FRAME __attribute__((noinline, used))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

/* A chain of different functions with frames of different sizes, entered at any depth. */
#define LINK(name, next, size)                                                                     \
    FRAME static void name(int depth, void (*leaf)(void))                                          \
    {                                                                                              \
        char locals[size];                                                                         \
        KEEP(locals);                                                                              \
        depth > 1 ? next(depth - 1, leaf) : leaf();                                                \
        KEEP(locals);                                                                              \
    }
#define FIVE_LINKS(name, next, size)                                                               \
    LINK(name##4, next, (size) + 200)                                                              \
    LINK(name##3, name##4, (size) + 8)                                                             \
    LINK(name##2, name##3, (size) + 72)                                                            \
    LINK(name##1, name##2, (size) + 24)                                                            \
    LINK(name, name##1, size)

static walk_function chain;
FIVE_LINKS(fourth, chain, 8)
FIVE_LINKS(third, fourth, 40)
FIVE_LINKS(second, third, 16)
FIVE_LINKS(chain, second, 90)

#ifdef LIBRARY

__attribute__((visibility("default"))) walk_function *library_chain = chain;

#else

#include "base/clock.h"
#include "base/macros.h"

#include <faultline/faultline.h>

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { CAPACITY = 256, ROUNDS = 31, CALLS = 2000, SLOW_CALLS = 40 };

typedef int tracer(void **addresses, int capacity);
static tracer *unw_backtrace;
static const char *title;
static int capacity = CAPACITY;

/* The fastest round, which is the one least disturbed by other processes. */
#define TIME(best, calls, call)                                                                    \
    do {                                                                                           \
        uint64_t start = clock_read(CLOCK_MONOTONIC);                                              \
        for (int i = 0; i < (calls); i++)                                                          \
            KEEP(call);                                                                            \
        double each = (double)(clock_read(CLOCK_MONOTONIC) - start) / (calls);                     \
        (best) = MIN(best, each);                                                                  \
    } while (0)

struct times {
    double faultline, libunwind, libc;
};

/* `before` runs before each call. */
#define TIME_ROUND(times, before)                                                                  \
    do {                                                                                           \
        TIME((times).faultline, CALLS, (before, faultline_backtrace(ours, (size_t)capacity)));     \
        TIME((times).libunwind, CALLS, (before, unw_backtrace(theirs, capacity)));                 \
        TIME((times).libc, SLOW_CALLS, (before, backtrace(theirs, capacity)));                     \
    } while (0)

ALWAYS_INLINE void check_and_print(struct times times, void **ours, void **theirs)
{
    size_t count = faultline_backtrace(ours, (size_t)capacity);
    if (count != (size_t)backtrace(theirs, capacity) ||
        memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) != 0) {
        fprintf(stderr, "%s: the stacks differ\n", title);
        exit(1);
    }
    printf("%-28s %6zu %10.0f %10.0f %10.0f %8.2f\n", title, count, times.faultline,
           times.libunwind, times.libc, times.libunwind / times.faultline);
}

FRAME static void measure(void)
{
    void *ours[CAPACITY], *theirs[CAPACITY];
    struct times times = {1e9, 1e9, 1e9};
    for (int round = 0; round < ROUNDS; round++)
        TIME_ROUND(times, (void)0);
    check_and_print(times, ours, theirs);
}

/* Each call of a round starts from another sp, so the stack cache is of no use. */
FRAME static void time_new_stacks(struct times *times, bool is_last)
{
    static void *ours[CAPACITY], *theirs[CAPACITY], *volatile gap;
    TIME_ROUND(*times, gap = alloca(1));
    KEEP(gap);
    if (is_last)
        check_and_print(*times, ours, theirs);
}

FRAME static void measure_new_stacks(void)
{
    struct times times = {1e9, 1e9, 1e9};
    for (int round = 1; round <= ROUNDS; round++)
        time_new_stacks(&times, round == ROUNDS);
}

FRAME static void with_frame_pointers(int depth, void (*leaf)(void))
{
    KEEP(alloca((size_t)depth));
    depth > 1 ? with_frame_pointers(depth - 1, leaf) : leaf();
    KEEP(depth);
}

static void on_signal(int number)
{
    measure();
    KEEP(number);
}

static void send_signal(void)
{
    KEEP(raise(SIGUSR1));
}

static int fiber_depth;
static void (*fiber_leaf)(void);

static void fiber_main(void)
{
    chain(fiber_depth, fiber_leaf);
    KEEP(0);
}

static void on_fiber(int depth, void (*leaf)(void))
{
    fiber_depth = depth;
    fiber_leaf = leaf;
    static char stack[256 * KIB];
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, fiber_main, 0);
    swapcontext(&back, &fiber);
}

int main(int argc, char **argv)
{
    /* Loaded privately, or it would replace backtrace() too. */
    void *peer = dlopen("libunwind.so.8", RTLD_NOW);
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!peer || !library || faultline_init(NULL) != FAULTLINE_OK) {
        fprintf(stderr, "usage: backtrace LIBRARY; it needs libunwind.so.8\n");
        return 2;
    }
    unw_backtrace = (tracer *)dlsym(peer, "unw_backtrace");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    const struct {
        const char *title;
        walk_function *walk;
        int depth, capacity;
        void (*leaf)(void);
    } cases[] = {
        {"shallow", chain, 1, CAPACITY, measure},
        {"typical", chain, 15, CAPACITY, measure},
        {"deep", chain, 195, CAPACITY, measure},
        {"the first 16 of many", chain, 100, 16, measure},
        {"frame pointers", with_frame_pointers, 15, CAPACITY, measure},
        {"through dlopen's library", *(walk_function **)dlsym(library, "library_chain"), 15,
         CAPACITY, measure},
        {"in a signal handler", chain, 10, CAPACITY, send_signal},
        {"on a fiber", on_fiber, 17, CAPACITY, measure},
        {"typical, never the same", chain, 14, CAPACITY, measure_new_stacks},
        {"deep, never the same", chain, 194, CAPACITY, measure_new_stacks},
        {"on a fiber, never the same", on_fiber, 16, CAPACITY, measure_new_stacks},
    };
    printf("%-28s %6s %10s %10s %10s %8s\n", "Backtrace, ns", "Frames", "Faultline", "libunwind",
           "glibc", "Ratio");
    for (size_t i = 0; i < COUNT(cases); i++) {
        title = cases[i].title;
        capacity = cases[i].capacity;
        cases[i].walk(cases[i].depth, cases[i].leaf);
    }
    return 0;
}

#endif
