/* A process for `faultline capture`: sleepers THREADS
 *
 * Its main thread wakes every 100 µs. For each line of input it prints the longest time for which
 * it has not run since the last, in nanoseconds. */
#include "base/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t started;
static volatile uintptr_t sink;

__attribute__((noinline)) static void descend(uintptr_t depth)
{
    if (depth > 0) {
        descend(depth - 1);
    } else {
        pthread_barrier_wait(&started);
        pause();
    }
    sink = depth;
}

static void *sleep_at_depth(void *depth)
{
    descend((uintptr_t)depth);
    return NULL;
}

int main(int argc, char **argv)
{
    unsigned count = argc == 2 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    pthread_barrier_init(&started, NULL, count);
    for (uintptr_t i = 1; i < count; i++)
        if (pthread_create(&(pthread_t){0}, NULL, sleep_at_depth, (void *)(i % 16)) != 0)
            return 1;
    pthread_barrier_wait(&started);
    struct pollfd input = {STDIN_FILENO, POLLIN};
    for (uint64_t longest = 0, last = clock_read(CLOCK_MONOTONIC);;) {
        int ready = ppoll(&input, 1, &(struct timespec){0, 100 * MICROSECOND}, NULL);
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        longest = now - last > longest ? now - last : longest;
        last = now;
        if (ready <= 0)
            continue;
        if (read(STDIN_FILENO, &(char){0}, 1) != 1)
            return 0;
        dprintf(STDOUT_FILENO, "%" PRIu64 "\n", longest);
        longest = 0;
    }
}
