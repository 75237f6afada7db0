/* Times a scenario of the crash corpus under several reporters in turn, so that noise hits all
 * alike.
 *
 *   timer RUNS VICTIM SCENARIO N PRELOAD...     (an empty PRELOAD means no reporter)
 *
 * Prints a line for each PRELOAD: the median microseconds from the fault until the process is
 * reaped or, for a scenario that does not fault, from fork until then. */
#include "base/clock.h"
#include "base/sort.h"

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STAMP_FD = 100, SETTLE_MICROSECONDS = 150 * 1000 };

static int ascending(const void *a, const void *b)
{
    return SORT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void become_victim(char **command, const char *preload, int stamps)
{
    dup2(stamps, STAMP_FD);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    setenv("VICTIM_STAMP_FD", "100", 1);
    if (*preload)
        setenv("LD_PRELOAD", preload, 1);
    execv(command[0], command);
    _exit(127);
}

static uint64_t run_once(char **command, const char *preload)
{
    int stamps[2], status;
    if (pipe2(stamps, O_NONBLOCK | O_CLOEXEC) != 0)
        err(1, "pipe");
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (child == 0)
        become_victim(command, preload, stamps[1]);
    waitpid(child, &status, 0);
    uint64_t end = clock_read(CLOCK_MONOTONIC);

    struct timespec fault;
    bool faulted = read(stamps[0], &fault, sizeof fault) == sizeof fault;
    if (faulted ? !WIFSIGNALED(status) : status != 0)
        errx(1, "unexpected wait status %#x under '%s'", (unsigned)status, preload);
    close(stamps[0]);
    close(stamps[1]);
    if (faulted)
        usleep(SETTLE_MICROSECONDS); /* a reporter's own process may still be running */
    return end - (faulted ? clock_nanoseconds(fault) : start);
}

int main(int argc, char **argv)
{
    if (argc < 6 || atoi(argv[1]) < 1)
        errx(2, "usage: timer RUNS VICTIM SCENARIO N PRELOAD...");
    size_t runs = (size_t)atoi(argv[1]), reporters = (size_t)argc - 5;
    char *command[] = {argv[2], argv[3], argv[4], NULL}, **preloads = argv + 5;
    uint64_t *times = calloc(reporters * runs, sizeof *times);
    if (!times)
        err(1, "calloc");
    for (size_t run = 0; run < runs; run++)
        for (size_t i = 0; i < reporters; i++)
            times[i * runs + run] = run_once(command, preloads[i]);
    for (size_t i = 0; i < reporters; i++) {
        qsort(times + i * runs, runs, sizeof *times, ascending);
        printf("%llu\n", (unsigned long long)(times[i * runs + runs / 2] / MICROSECOND));
    }
    free(times);
    return 0;
}
