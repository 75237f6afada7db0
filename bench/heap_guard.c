/* Prints the nanoseconds that a malloc() and its free() take, ten calls deep. The argument is the
 * number of pairs in a round. bench/heap_guard.py runs it under each allocator.
 *
 * With -DFORWARDER it is a library whose wrappers are one jump each. That is the floor for anything
 * that stands in front of an allocator. With -DSAMPLER too, they also count down and test a
 * pointer's range, which is the floor for a guard. */
#include "base/clock.h"
#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef FORWARDER

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>

static void find_all(void);

#ifdef SAMPLER
static SAFE_THREAD_LOCAL int countdown;
static volatile uintptr_t guarded_start, guarded_size;
#define IS_DUE (--countdown < 0)
#define IS_GUARDED ((uintptr_t)block - guarded_start < guarded_size)
#define RESTART (countdown = INT_MAX)
#else
#define IS_DUE 0
#define IS_GUARDED 0
#define RESTART (void)0
#endif

#define FORWARD(type, name, parameters, arguments, is_special)                                     \
    static type first_##name parameters;                                                           \
    static __typeof__(&first_##name) next_##name = first_##name;                                   \
    __attribute__((noinline)) static type first_##name parameters                                  \
    {                                                                                              \
        if (next_##name == first_##name)                                                           \
            find_all();                                                                            \
        RESTART;                                                                                   \
        return next_##name arguments;                                                              \
    }                                                                                              \
    type name parameters                                                                           \
    {                                                                                              \
        return LIKELY(!(is_special)) ? next_##name arguments : first_##name arguments;             \
    }

FORWARD(void *, malloc, (size_t size), (size), IS_DUE)
FORWARD(void *, calloc, (size_t count, size_t size), (count, size), IS_DUE)
FORWARD(void *, realloc, (void *block, size_t size), (block, size), IS_GUARDED || IS_DUE)
FORWARD(void, free, (void *block), (block), IS_GUARDED)
FORWARD(size_t, malloc_usable_size, (void *block), (block), IS_GUARDED)

#define FIND(name) next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, #name)

static void find_all(void)
{
    FIND(free);
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(malloc_usable_size);
}

#else

enum { ROUNDS = 15, LIVE_BLOCKS = 8 };

/* The fastest round, which is the one least disturbed by other processes. */
__attribute__((noinline)) static double measure(long pairs)
{
    static char *volatile blocks[LIVE_BLOCKS];
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_read(CLOCK_MONOTONIC);
        for (long i = 0; i < pairs; i++) {
            free(blocks[i % LIVE_BLOCKS]);
            char *block = malloc(24 + 16 * (size_t)(i % 16));
            *block = 1;
            blocks[i % LIVE_BLOCKS] = block;
        }
        double each = (double)(clock_read(CLOCK_MONOTONIC) - start) / (double)pairs;
        best = MIN(best, each);
    }
    return best;
}

__attribute__((noinline)) static double descend(int depth, long pairs)
{
    volatile double time = depth > 0 ? descend(depth - 1, pairs) : measure(pairs);
    return time;
}

int main(int argc, char **argv)
{
    printf("%f\n", descend(5, argc == 2 ? strtol(argv[1], NULL, 10) : 1000));
    return 0;
}

#endif
