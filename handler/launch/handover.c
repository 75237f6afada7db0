#include "handler/launch/handover.h"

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

pid_t handover_spawn(const struct handover *handover, const struct spawn *spawn)
{
    struct faultline_error error;
    pid_t pid = spawn_helper(spawn, handover->report->arena, &error);
    if (pid < 0 && handover->may_print && stderr_is_ready())
        stderr_print_line("faultline: %s", error.message);
    return pid;
}

enum outcome { HELPER_DONE, HELPER_EXITED, HELPER_TIMED_OUT };

/* Runs a helper until it writes to DONE_FD, or closes it. One that takes too long gets
 * `late_signal`, which may be 0. */
static enum outcome run(const struct handover *handover, struct spawn *spawn, uint64_t timeout,
                        int late_signal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return HELPER_EXITED;
    spawn->descriptors[DONE_FD] = ends[1];
    pid_t pid = handover_spawn(handover, spawn);
    close(ends[1]);
    enum outcome outcome = HELPER_EXITED;
    if (pid > 0 && !file_wait(ends[0], POLLIN, timeout) && kill(pid, late_signal) == 0)
        outcome = HELPER_TIMED_OUT;
    else if (pid > 0 && read(ends[0], &(char){0}, 1) == 1)
        outcome = HELPER_DONE;
    close(ends[0]);
    if (pid > 0 && !handover->is_dying && spawn->parent == SPAWN_CHILD)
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

enum spawn_parent handover_choose_parent(const struct handover *handover)
{
    return handover->is_dying || spawn_adopts_orphans() ? SPAWN_CHILD : SPAWN_ORPHAN;
}

bool handover_run_reporter(const struct handover *handover)
{
    const struct settings *settings = handover->settings;
    /* The reporter also saves the resolved frames, so it runs even when nothing is printed. A
     * set-uid program's would show its caller files that only the program may read. */
    if (handover->dump_fd < 0 || (!handover->may_print && !handover->dump_path) ||
        settings->is_set_uid)
        return false;
    struct spawn spawn = {settings,
                          {settings->reporter ? settings->reporter : "faultline-reporter"},
                          settings->reporter_environment,
                          {-1, -1, handover->may_print ? STDERR_FILENO : -1, handover->dump_fd, -1,
                           open_executable(handover->report)},
                          handover_choose_parent(handover)};
    spawn.extra_count = memory_files_find(handover->report, &spawn.descriptors[SPAWN_DESCRIPTORS],
                                          SPAWN_EXTRA_LIMIT);
    const char **argument = &spawn.arguments[1];
    if (handover->dump_path) {
        *argument++ = "--path";
        *argument++ = handover->dump_path;
    }
    bool is_printed = false;
    if (handover->may_print) {
        *argument = "--print";
        is_printed = run(handover, &spawn, REPORTER_TIMEOUT, SIGKILL) == HELPER_DONE;
    } else if (handover->is_dying && reporter_outlives_us(settings)) {
        char pid[12];
        text_print(pid, sizeof pid, "%u", handover->report->pid);
        *argument++ = "--after";
        *argument = pid;
        handover_spawn(handover, &spawn);
    } else if (handover->is_dying) {
        run(handover, &spawn, REPORTER_TIMEOUT, 0);
    } else if (spawn.parent == SPAWN_ORPHAN) {
        handover_spawn(handover, &spawn);
    }
    if (spawn.descriptors[EXECUTABLE_FD] >= 0)
        close(spawn.descriptors[EXECUTABLE_FD]);
    return is_printed;
}
