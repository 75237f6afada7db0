#include "tracer/watch/deliver.h"

#include "base/clock.h"
#include "base/file.h"
#include "report/minidump/write.h"
#include "store/path.h"
#include "store/upload_wait.h"
#include "tracer/snapshot/save.h"

#include <faultline/faultline.h>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define REPORTER_TIMEOUT (5 * SECOND)

/* The reporter's descriptors. It takes those up to 13 for modules. */
enum { DUMP_FD = 3, DONE_FD, EXECUTABLE_FD, ROOT_FD = 14, DESCRIPTOR_COUNT };

struct helper {
    const char *arguments[8];
    struct {
        int from, to; /* `to` is 0 at the end of the list */
    } descriptors[5];
    int answer_fd; /* the number under which it gets a pipe to us */
};

static bool spawn(const struct helper *helper, int answer)
{
    posix_spawn_file_actions_t actions;
    if (!helper->arguments[0] || posix_spawn_file_actions_init(&actions) != 0)
        return false;
    /* By way of high numbers, so that no descriptor replaces one that is still to be passed on. */
    for (size_t i = 0; helper->descriptors[i].to != 0; i++) {
        int moved = fcntl(helper->descriptors[i].from, F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT);
        if (moved >= 0)
            posix_spawn_file_actions_adddup2(&actions, moved, helper->descriptors[i].to);
    }
    posix_spawn_file_actions_adddup2(&actions, answer, helper->answer_fd);
    bool started = posix_spawn(&(pid_t){0}, helper->arguments[0], &actions, NULL,
                               (char *const *)helper->arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

/* Returns the length of the helper's answer, or -1 if it has neither answered nor ended in time. */
static ssize_t run(const struct helper *helper, uint64_t timeout, char *answer, size_t capacity)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    int moved = fcntl(ends[1], F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT);
    bool started = spawn(helper, moved);
    close(moved);
    close(ends[1]);
    ssize_t length = !started                              ? 0
                     : file_wait(ends[0], POLLIN, timeout) ? read(ends[0], answer, capacity)
                                                           : -1;
    close(ends[0]);
    return length;
}

/* It also saves the resolved frames, so it runs even if nothing is printed. `path` may be NULL. */
static bool run_reporter(const struct snapshot *snapshot, const char *reporter, const char *path)
{
    int dump = path ? open(path, O_RDONLY | O_CLOEXEC) : memfd_create("faultline", MFD_CLOEXEC);
    if (dump < 0 || (!path && !minidump_write(snapshot->report, dump, NULL)))
        return false;
    struct helper helper = {
        {reporter, "--print"},
        {{dump, DUMP_FD}, {snapshot->executable_fd, EXECUTABLE_FD}, {snapshot->root_fd, ROOT_FD}},
        DONE_FD};
    const char **argument = &helper.arguments[2];
    char sysroot[32];
    if (path) {
        *argument++ = "--path";
        *argument++ = path;
    }
    if (snapshot_sysroot(snapshot)) {
        text_print(sysroot, sizeof sysroot, "/proc/self/fd/%d", ROOT_FD);
        *argument++ = "--sysroot";
        *argument = sysroot;
    }
    return run(&helper, REPORTER_TIMEOUT, &(char){0}, 1) == 1;
}

static void upload(const struct snapshot *snapshot, const struct watch_settings *settings,
                   const char *path)
{
    const struct beacon_settings *chosen = &snapshot->settings;
    /* A linked program with a server of its own sends the report when it next starts. */
    if (!chosen->destination_hash ||
        chosen->destination_hash != settings->report.destination_hash ||
        (snapshot->report->kind == REPORT_KILLED &&
         !(settings->report.flags & FAULTLINE_SEND_NO_SHUTDOWN)))
        return;
    char folder[PATH_MAX], line[512];
    text_print(folder, sizeof folder, "%.*s", text_folder_length(path) - 1, path);
    unsigned wait_ms = upload_wait_choose(settings->upload_wait_ms, settings->is_service,
                                          snapshot->status.pid == 1);
    struct helper helper = {
        {settings->uploader, "--automatic", "--dir", folder, wait_ms ? "--no-wait" : "--quiet"},
        .answer_fd = STDERR_FILENO};
    ssize_t length = run(&helper, wait_ms * MILLISECOND, line, sizeof line);
    if (length > 0)
        file_write_all(STDERR_FILENO, line, (size_t)length);
    else if (length < 0 && wait_ms > 0)
        fprintf(stderr, "faultline: the upload did not finish in %u ms; the report is pending\n",
                wait_ms);
}

static bool save_somewhere(const struct snapshot *snapshot, char path[PATH_MAX])
{
    struct faultline_error error;
    char root[STORE_PRIVATE_ROOT_SIZE];
    if (save_report(snapshot, snapshot->settings.root, path, &error))
        return true;
    fprintf(stderr, "faultline: %s\n", error.message);
    for (unsigned i = 0; store_private_root(root, i); i++)
        if (save_report(snapshot, root, path, NULL))
            return true;
    return false;
}

void deliver_report(const struct snapshot *snapshot, const struct watch_settings *settings)
{
    char path[PATH_MAX];
    if (snapshot->settings.flags & FAULTLINE_QUIET)
        dup2(STDOUT_FILENO, STDERR_FILENO); /* the watcher has /dev/null there */
    bool is_saved = save_somewhere(snapshot, path);
    if (is_saved && snapshot->run_file) /* or the next start would record this death again */
        unlink(snapshot->run_file);
    if (!run_reporter(snapshot, settings->reporter, is_saved ? path : NULL) && is_saved)
        fprintf(stderr, "faultline: process %d has died; its report is saved as %s\n",
                snapshot->status.pid, path);
    if (is_saved)
        upload(snapshot, settings, path);
}
