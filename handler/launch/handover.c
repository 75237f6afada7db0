/* Handing a report to the programs that may allocate: the reporter and the uploader. */
#include "handler/launch/handover.h"

#include "base/clock.h"
#include "handler/capture/capture.h"
#include "handler/capture/plain_trace.h"
#include "handler/launch/spawn.h"
#include "store/store.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { STDERR_PATIENCE_MS = 200, REPORTER_PATIENCE_MS = 2000, UPLOAD_PATIENCE_MS = 10000 };

static bool wait_for(int fd, short event, unsigned milliseconds)
{
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + milliseconds * MILLISECOND;
    struct pollfd watched = {fd, event};
    for (uint64_t now; (now = clock_read(CLOCK_MONOTONIC)) < deadline;)
        if (poll(&watched, 1, (int)((deadline - now) / MILLISECOND) + 1) > 0)
            return !(watched.revents & (POLLERR | POLLNVAL));
    return false;
}

enum ending { ENDED_WITH_WORD, ENDED_SILENTLY, LATE };

/* Runs a helper until it writes to the descriptor numbered `channel`, or closes it. One that takes
 * too long gets `late_signal`, which may be 0. */
static enum ending run_and_wait(struct spawn *spawn, struct arena *arena, size_t channel,
                                unsigned milliseconds, int late_signal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return ENDED_SILENTLY;
    spawn->descriptors[channel] = ends[1];
    pid_t pid = spawn_child(spawn, arena);
    close(ends[1]);
    enum ending ending = ENDED_SILENTLY;
    if (pid > 0 && !wait_for(ends[0], POLLIN, milliseconds) && kill(pid, late_signal) == 0)
        ending = LATE;
    else if (pid > 0 && read(ends[0], &(char){0}, 1) == 1)
        ending = ENDED_WITH_WORD;
    close(ends[0]);
    return ending;
}

enum { DUMP = 3, PRINTED, EXECUTABLE }; /* the reporter's descriptors */

/* The reporter also keeps the names with the report, so it is started even when nothing is to be
 * printed. A set-uid program's would show its caller files that only the program may read. */
static bool needs_reporter(const struct capture *capture)
{
    return capture->fd >= 0 && (capture->may_print || capture->path) &&
           !capture->settings->is_set_uid;
}

/* A container ends with PID 1, and an init system kills what its child has left behind. */
static bool may_leave_reporter_behind(const struct capture *capture)
{
    return capture->is_fatal && capture->report.pid != 1 && getppid() != 1;
}

/* The file may be removed as soon as we are reaped, if it has not been already. */
static int open_executable(const struct report *report)
{
    const struct report_module *executable = report_executable(report);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = executable && !executable->deleted ? open(executable->path, flags) : -1;
    return fd >= 0 ? fd : open("/proc/thread-self/exe", flags);
}

static struct spawn describe_reporter(struct capture *capture)
{
    const struct settings *settings = capture->settings;
    struct spawn spawn = {settings,
                          {settings->reporter ? settings->reporter : "faultline-reporter"},
                          settings->reporter_environment,
                          {-1, -1, capture->may_print ? STDERR_FILENO : -1, capture->fd, -1, -1}};
    const char **argument = &spawn.arguments[1];
    if (capture->may_print) {
        *argument++ = "--print";
    } else if (may_leave_reporter_behind(capture)) {
        static char pid[12];
        text_print(pid, sizeof pid, "%u", capture->report.pid);
        *argument++ = "--after";
        *argument++ = pid;
    }
    if (capture->path) {
        *argument++ = "--path";
        *argument = capture->path;
    }
    spawn.descriptors[EXECUTABLE] = open_executable(&capture->report);
    return spawn;
}

static void release_reporter(const struct spawn *spawn)
{
    if (spawn->descriptors[EXECUTABLE] >= 0)
        close(spawn->descriptors[EXECUTABLE]);
}

/* A callback might yet drop the report. */
void capture_start_quiet_reporter(struct capture *capture)
{
    if (capture->may_print || capture->settings->callback || !needs_reporter(capture) ||
        !spawn_may_go_ahead() || !may_leave_reporter_behind(capture))
        return;
    struct spawn spawn = describe_reporter(capture);
    capture->early_reporter = spawn_ahead(&spawn, capture->report.arena);
    release_reporter(&spawn);
}

void capture_run_reporter(struct capture *capture)
{
    if (capture->early_reporter) {
        spawn_await(capture->early_reporter);
        return;
    }
    capture->may_print = capture->may_print && wait_for(STDERR_FILENO, POLLOUT, STDERR_PATIENCE_MS);
    if (!needs_reporter(capture))
        return;
    struct arena *arena = capture->report.arena;
    struct spawn spawn = describe_reporter(capture);
    if (capture->may_print)
        capture->printed =
            run_and_wait(&spawn, arena, PRINTED, REPORTER_PATIENCE_MS, SIGKILL) == ENDED_WITH_WORD;
    else if (!capture->is_fatal)
        spawn_detached(&spawn, arena);
    else if (may_leave_reporter_behind(capture))
        spawn_child(&spawn, arena);
    else
        run_and_wait(&spawn, arena, PRINTED, REPORTER_PATIENCE_MS, 0);
    release_reporter(&spawn);
}

static struct spawn describe_uploader(const struct settings *settings, const char *folder)
{
    return (struct spawn){settings,
                          {"faultline-upload", "--automatic", "--dir", folder},
                          settings->uploader_environment,
                          {-1, -1, -1, -1, -1, -1}};
}

/* When PID 1 ends, so does every process of its container. */
static void upload_before_dying(struct capture *capture, struct spawn *spawn)
{
    spawn->descriptors[STDERR_FILENO] = capture->may_print ? STDERR_FILENO : -1;
    if (run_and_wait(spawn, capture->report.arena, SPAWN_DESCRIPTORS - 1, UPLOAD_PATIENCE_MS,
                     SIGKILL) == LATE)
        plain_trace_line(capture, "The upload did not finish in %d s; the report stays pending.",
                         UPLOAD_PATIENCE_MS / 1000);
}

void capture_upload(struct capture *capture)
{
    if (capture->is_out_of_reach || !capture->folder || !capture->settings->destination[0])
        return;
    struct spawn spawn = describe_uploader(capture->settings, capture->folder);
    if (!capture->is_fatal)
        spawn_detached(&spawn, capture->report.arena);
    else if (getpid() == 1)
        upload_before_dying(capture, &spawn);
    else
        spawn_child(&spawn, capture->report.arena);
}

void handover_upload_pending(const struct settings *settings)
{
    if (!settings->destination[0])
        return;
    struct store_scan scan = {.arena.supplier = &arena_pages};
    bool any_pending = false;
    if (store_check_root(settings->root, NULL) &&
        store_scan_folder(settings->folder, &scan, NULL, NULL))
        for (size_t i = 0; i < scan.count; i++)
            any_pending |= scan.entries[i].state == STORE_PENDING;
    struct spawn spawn = describe_uploader(settings, settings->folder);
    if (any_pending)
        spawn_detached(&spawn, &scan.arena);
    store_scan_release(&scan);
}
