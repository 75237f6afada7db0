/* What a program that never crashes pays. It knows no reporter, so that any can be preloaded.
 *
 *   healthy threads | memory | breadcrumb THREADS | annotate THREADS | capture THREADS
 *
 * Prints nanoseconds for each operation, or for `memory` the process's PSS in KiB. */
#include "base/clock.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREAD_ROUNDS = 5000, CALL_ROUNDS = 2000000, MOST_THREADS = 2000 };

static void (*call)(const char *, const char *);

static void *find(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        errx(1, "%s is not loaded", name);
    return function;
}

static pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *sleep_forever(void *unused)
{
    pause();
    return unused;
}

static void *call_often(void *key)
{
    for (int i = 0; i < CALL_ROUNDS; i++)
        call(key, "GET /api/orders/1234 returned 200");
    return NULL;
}

/* Each of these returns how many operations one thread has done. */

static int create_threads(int unused)
{
    (void)unused;
    for (int i = 0; i < THREAD_ROUNDS; i++)
        pthread_join(start(do_nothing, NULL), NULL);
    return THREAD_ROUNDS;
}

static int call_from_threads(int count)
{
    static char keys[][8] = {"first", "second"};
    pthread_t other = count > 1 ? start(call_often, keys[1]) : 0;
    call_often(keys[0]);
    if (count > 1)
        pthread_join(other, NULL);
    return CALL_ROUNDS;
}

static int capture_report(int unused)
{
    int (*capture)(const char *, int, char *, void *) = find("faultline_capture_report");
    if (capture("timed", 0, NULL, NULL) != 0)
        errx(1, "no report was made");
    (void)unused;
    return 1;
}

static int print_memory(void)
{
    char line[128];
    FILE *summary = fopen("/proc/self/smaps_rollup", "r");
    while (summary && fgets(line, sizeof line, summary))
        if (strncmp(line, "Pss:", 4) == 0)
            printf("%ld\n", atol(line + 4));
    return summary ? fclose(summary) : 1;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    int threads = argc > 2 ? atoi(argv[2]) : 1;
    if (strcmp(what, "memory") == 0)
        return print_memory();
    int (*measured)(int) = create_threads;
    if (strcmp(what, "breadcrumb") == 0 || strcmp(what, "annotate") == 0) {
        call = find(what[0] == 'b' ? "faultline_breadcrumb" : "faultline_annotate");
        measured = call_from_threads;
    } else if (strcmp(what, "capture") == 0) {
        for (int i = 1; i < threads && i < MOST_THREADS; i++)
            start(sleep_forever, NULL);
        usleep(50 * 1000);
        measured = capture_report;
    }
    uint64_t began = clock_read(CLOCK_MONOTONIC);
    int operations = measured(threads);
    printf("%.1f\n", (double)(clock_read(CLOCK_MONOTONIC) - began) / operations);
    return 0;
}
