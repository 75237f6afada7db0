#include "handler/launch/upload.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "store/store.h"
#include "store/upload_wait.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* After a wait has timed out, crashes wait a tenth as long for five minutes. A file in the
 * program's folder records that, because the uploader may be killed before it records anything. */
#define TIMEOUT_MARKER "/upload-timed-out"
#define SHORT_WAIT_PERIOD (5 * 60 * SECOND)
enum { SHORT_WAIT_DIVISOR = 10 };

static struct spawn describe_uploader(const struct helper_job *job, const char *folder,
                                      const char *option, int stderr_fd)
{
    return (struct spawn){job->settings,
                          {"faultline-upload", "--automatic", "--dir", folder, option},
                          job->settings->uploader_environment,
                          {-1, -1, stderr_fd, -1, -1, -1},
                          helper_choose_parent(job)};
}

/* It gets stderr so that the loader can name a missing library. With --quiet it closes that at
 * once, since whoever reads our stderr to its end would wait for the upload. */
static void start_in_background(const struct helper_job *job, const char *folder)
{
    struct spawn spawn =
        describe_uploader(job, folder, "--quiet", job->may_print ? STDERR_FILENO : -1);
    if (job->is_dying || spawn.parent == SPAWN_ORPHAN)
        helper_spawn(job, &spawn);
}

/* Returns false at the deadline. */
static bool read_to_end(int fd, struct text *output, uint64_t deadline)
{
    for (uint64_t now; (now = clock_read(CLOCK_MONOTONIC)) < deadline;) {
        char bytes[256];
        if (!file_wait(fd, POLLIN, deadline - now))
            return false;
        ssize_t got = read(fd, bytes, sizeof bytes);
        if (got > 0)
            text_append(output, bytes, (size_t)got);
        else if (got == 0 || errno != EINTR)
            return true;
    }
    return false;
}

/* The uploader says how it ended in one line. That comes through a pipe, so that an uploader that
 * is late can go on without holding our stderr. Returns false if it is late. */
static bool run_uploader(const struct helper_job *job, const char *folder, unsigned wait_ms)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        start_in_background(job, folder);
        return true;
    }
    struct spawn spawn = describe_uploader(job, folder, "--no-wait", ends[1]);
    helper_spawn(job, &spawn);
    close(ends[1]);
    char line[512];
    struct text output = TEXT_IN(line);
    bool has_ended =
        read_to_end(ends[0], &output, clock_read(CLOCK_MONOTONIC) + wait_ms * MILLISECOND);
    close(ends[0]);
    if (has_ended && output.length > 0 && job->may_print && stderr_is_ready())
        stderr_print_line("%.*s", (int)strcspn(line, "\n"), line);
    return has_ended;
}

static bool is_sent(const struct helper_job *job)
{
    char path[PATH_MAX];
    return job->dump_path && store_companion_path(path, job->dump_path, COMPANION_SENT) &&
           access(path, F_OK) == 0;
}

static bool is_recent(const char *marker)
{
    struct stat status;
    return stat(marker, &status) == 0 &&
           clock_read(CLOCK_REALTIME) - clock_nanoseconds(status.st_mtim) < SHORT_WAIT_PERIOD;
}

static void upload_and_wait(const struct helper_job *job, const char *folder, unsigned wait_ms)
{
    char marker[PATH_MAX];
    text_print(marker, sizeof marker, "%s" TIMEOUT_MARKER, folder);
    bool is_short = is_recent(marker);
    if (is_short)
        wait_ms = MAX(wait_ms / SHORT_WAIT_DIVISOR, 1);
    bool has_ended = run_uploader(job, folder, wait_ms), was_sent = is_sent(job);
    if (was_sent)
        unlink(marker);
    else if (!has_ended && !is_short)
        close(
            open(marker, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));

    if (has_ended || !job->may_print || !stderr_is_ready())
        return;
    if (was_sent)
        stderr_print_line("faultline: uploaded this report; earlier ones may stay pending");
    else
        stderr_print_line("faultline: the upload did not finish in %u ms; the report is pending",
                          wait_ms);
}

void upload_start(const struct helper_job *job, const char *folder)
{
    if (!folder || !job->settings->destination[0])
        return;
    const struct settings *settings = job->settings;
    unsigned wait_ms =
        job->is_dying
            ? upload_wait_choose(settings->upload_wait_ms,
                                 settings->is_appimage || settings->is_service, getpid() == 1)
            : 0;
    if (wait_ms > 0)
        upload_and_wait(job, folder, wait_ms);
    else
        start_in_background(job, folder);
}

void upload_start_pending(const struct settings *settings)
{
    if (!settings->destination[0])
        return;
    struct store_scan scan = {.arena.supplier = &arena_pages};
    bool any_pending = false;
    if (store_check_root(settings->root, NULL) &&
        store_scan_folder(STORE_FOLDER_BY_PATH(settings->folder), &scan, NULL, NULL))
        for (size_t i = 0; i < scan.count; i++)
            any_pending |= scan.entries[i].state == STORE_PENDING;
    if (any_pending) {
        struct helper_job job = {settings, &(struct report){.arena = &scan.arena}};
        job.may_print =
            !(settings->flags & FAULTLINE_QUIET) && stderr_is_safe(&settings->startup_stderr);
        upload_start(&job, settings->folder);
    }
    store_scan_release(&scan);
}
