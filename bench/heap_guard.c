/* Prints the nanoseconds that a malloc() and its free() take, ten calls deep. The argument is the
 * number of pairs in a round. bench/heap_guard.py runs it under each allocator. */
#include "base/clock.h"
#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>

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
