#include "handler/launch/helpers.h"

#include "base/clock.h"
#include "base/file.h"
#include "handler/launch/memory_files.h"
#include "handler/launch/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define REPORTER_TIMEOUT (2 * SECOND)

enum { DUMP_FD = 3, DONE_FD, EXECUTABLE_FD }; /* a helper's descriptors */

pid_t helper_spawn(const struct helper_job *job, const struct spawn *spawn)
{
    struct faultline_error error;
    pid_t pid = spawn_helper(spawn, job->report->arena, &error);
    if (pid < 0 && job->may_print && stderr_is_ready())
        stderr_print_line("faultline: %s", error.message);
    return pid;
}

enum outcome { HELPER_DONE, HELPER_EXITED, HELPER_TIMED_OUT };

/* Runs a helper until it writes to DONE_FD, or closes it. One that takes too long gets
 * `late_signal`, which may be 0. */
static enum outcome run(const struct helper_job *job, struct spawn *spawn, uint64_t timeout,
                        int late_signal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return HELPER_EXITED;
    spawn->descriptors[DONE_FD] = ends[1];
    pid_t pid = helper_spawn(job, spawn);
    close(ends[1]);
    enum outcome outcome = HELPER_EXITED;
    if (pid > 0 && !file_wait(ends[0], POLLIN, timeout) && kill(pid, late_signal) == 0)
        outcome = HELPER_TIMED_OUT;
    else if (pid > 0 && read(ends[0], &(char){0}, 1) == 1)
        outcome = HELPER_DONE;
    close(ends[0]);
    if (pid > 0 && !job->is_dying && spawn->parent == SPAWN_CHILD)
        spawn_kill_and_reap(pid);
    return outcome;
}

/* A container ends with PID 1, an init system kills what its child has left behind, and an
 * AppImage's files vanish. */
static bool reporter_outlives_us(const struct settings *settings)
{
    return getpid() != 1 && getppid() != 1 && !settings->is_appimage;
}

/* The file may be removed as soon as we are reaped, if it has not been already. */
static int open_executable(const struct report *report)
{
    const struct report_module *executable = report_executable(report);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = executable && !executable->deleted ? open(executable->path, flags) : -1;
    return fd >= 0 ? fd : open("/proc/thread-self/exe", flags);
}

enum spawn_parent helper_choose_parent(const struct helper_job *job)
{
    return job->is_dying || spawn_adopts_orphans() ? SPAWN_CHILD : SPAWN_ORPHAN;
}

bool helper_run_reporter(const struct helper_job *job)
{
    const struct settings *settings = job->settings;
    /* The reporter also saves the resolved frames, so it runs even when nothing is printed. A
     * set-uid program's would show its caller files that only the program may read. */
    if (job->dump_fd < 0 || (!job->may_print && !job->dump_path) || settings->is_set_uid)
        return false;
    struct spawn spawn = {settings,
                          {settings->reporter ? settings->reporter : "faultline-reporter"},
                          settings->reporter_environment,
                          {-1, -1, job->may_print ? STDERR_FILENO : -1, job->dump_fd, -1,
                           open_executable(job->report)},
                          helper_choose_parent(job)};
    spawn.extra_count =
        memory_files_find(job->report, &spawn.descriptors[SPAWN_DESCRIPTORS], SPAWN_EXTRA_LIMIT);
    const char **argument = &spawn.arguments[1];
    if (job->dump_path) {
        *argument++ = "--path";
        *argument++ = job->dump_path;
    }
    bool is_printed = false;
    if (job->may_print) {
        *argument = "--print";
        is_printed = run(job, &spawn, REPORTER_TIMEOUT, SIGKILL) == HELPER_DONE;
    } else if (job->is_dying && reporter_outlives_us(settings)) {
        char pid[12];
        text_print(pid, sizeof pid, "%u", job->report->pid);
        *argument++ = "--after";
        *argument = pid;
        helper_spawn(job, &spawn);
    } else if (job->is_dying) {
        run(job, &spawn, REPORTER_TIMEOUT, 0);
    } else if (spawn.parent == SPAWN_ORPHAN) {
        helper_spawn(job, &spawn);
    }
    if (spawn.descriptors[EXECUTABLE_FD] >= 0)
        close(spawn.descriptors[EXECUTABLE_FD]);
    return is_printed;
}
