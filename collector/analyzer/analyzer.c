#include "collector/analyzer/analyzer.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
    const struct analyzer *analyzer;
    struct arena arena;
    const char **arguments;
    size_t argument_count;
    pid_t pid;
    struct text message; /* its stderr */
};

static void add_argument(struct run *run, const char *argument)
{
    const char **added = ARENA_APPEND(&run->arena, run->arguments, run->argument_count);
    if (added)
        *added = argument;
}

static void add_number(struct run *run, const char *option, uint64_t value)
{
    char digits[24];
    text_print(digits, sizeof digits, "%" PRIu64, value);
    add_argument(run, option);
    add_argument(run, arena_copy(&run->arena, digits, strlen(digits)));
}

static bool build_arguments(struct run *run, const char *format, const char *const *paths,
                            size_t count)
{
    const struct collector_options *options = run->analyzer->options;
    add_argument(run, options->analyzer);
    add_argument(run, "--store");
    add_argument(run, options->root);
    add_number(run, "--seconds", options->limits.analysis_seconds);
    add_number(run, "--memory", options->limits.analysis_memory);
    for (const char *const *path = options->symbol_paths; path && *path; path++) {
        add_argument(run, "--symbols");
        add_argument(run, *path);
    }
    if (options->debuginfod)
        add_argument(run, "--debuginfod");
    add_argument(run, "--");
    add_argument(run, format);
    for (size_t i = 0; i < count; i++)
        add_argument(run, paths[i]);
    add_argument(run, NULL);
    return !run->arena.exhausted;
}

/* In a process group of its own, so that a Ctrl-C is not taken for a report's fault. */
static bool spawn(struct run *run, int output, int stderr_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
    if (!failure)
        failure = posix_spawn(&run->pid, run->arguments[0], &actions, &attributes,
                              (char *const *)run->arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return !failure;
}

/* Reads stderr to its end, which comes when the process does. The process keeps to its time limit
 * itself, so `deadline` is only a backstop. Returns false if the collector is stopping. */
static bool wait_for_exit(struct run *run, int stderr_fd, uint64_t deadline)
{
    struct pollfd watched[] = {{stderr_fd, POLLIN}, {run->analyzer->stop_fd, POLLIN}};
    for (uint64_t now; (now = clock_read(CLOCK_MONOTONIC)) < deadline;) {
        struct timespec left = clock_timespec(deadline - now);
        if (ppoll(watched, COUNT(watched), &left, NULL) <= 0)
            continue;
        if (watched[1].revents)
            break;
        char piece[512];
        ssize_t size = read(stderr_fd, piece, sizeof piece);
        if (size <= 0)
            return true;
        text_append(&run->message, piece, (size_t)size);
    }
    kill(run->pid, SIGKILL);
    return !watched[1].revents;
}

static void describe_failure(const struct run *run, int status, struct faultline_error *error)
{
    const struct collector_limits *limits = &run->analyzer->options->limits;
    const char *message = run->message.bytes;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        error_set(error, FAULTLINE_ERROR_LIMIT,
                  "symbolizing took longer than the limit of %" PRIu64 " s",
                  limits->analysis_seconds);
    else if (WIFSIGNALED(status))
        error_set(error, FAULTLINE_ERROR_SYSTEM, "the symbolizer ended by signal %d",
                  WTERMSIG(status));
    else if (!message[0])
        error_set(error, FAULTLINE_ERROR_SYSTEM, "the symbolizer exited with status %d",
                  WEXITSTATUS(status));
    else
        error_set(error, FAULTLINE_ERROR_FORMAT, "%.*s", (int)strcspn(message, "\n"), message);
}

static enum analyzer_outcome supervise(struct run *run, int output, size_t report_count,
                                       struct faultline_error *error)
{
    int stderr_fd[2];
    if (output < 0 || pipe2(stderr_fd, O_CLOEXEC) != 0) {
        error_from_errno(error, "cannot start the symbolizer");
        return ANALYZER_NOT_RUN;
    }
    bool ran = spawn(run, output, stderr_fd[1]) ||
               error_from_errno(error, "cannot start %s", run->arguments[0]);
    close(stderr_fd[1]);
    int status = 0;
    if (ran) {
        uint64_t seconds = run->analyzer->options->limits.analysis_seconds * (report_count + 1);
        ran = wait_for_exit(run, stderr_fd[0], clock_read(CLOCK_MONOTONIC) + seconds * SECOND) ||
              error_set(error, FAULTLINE_ERROR_SYSTEM, "the collector is stopping");
        TEMP_FAILURE_RETRY(waitpid(run->pid, &status, 0));
    }
    close(stderr_fd[0]);
    if (!ran)
        return ANALYZER_NOT_RUN;
    if (status != 0)
        describe_failure(run, status, error);
    return status == 0 ? ANALYZER_DONE : ANALYZER_FAILED;
}

enum analyzer_outcome analyzer_run(const struct analyzer *analyzer, const char *format,
                                   const char *const *paths, size_t count, int *output,
                                   struct faultline_error *error)
{
    char message[sizeof error->message];
    struct run run = {analyzer, {.supplier = &arena_heap}, .message = TEXT_IN(message)};
    enum analyzer_outcome outcome = ANALYZER_NOT_RUN;
    *output = memfd_create("analysis", MFD_CLOEXEC);
    if (build_arguments(&run, format, paths, count) || error_out_of_memory(error))
        outcome = supervise(&run, *output, count, error);
    arena_release(&run.arena);
    if (outcome == ANALYZER_NOT_RUN && *output >= 0) {
        close(*output);
        *output = -1;
    }
    return outcome;
}
