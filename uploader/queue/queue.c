#include "uploader/queue/queue.h"

#include "base/clock.h"
#include "uploader/privacy/permission.h"
#include "uploader/queue/delivery.h"
#include "uploader/queue/selection.h"
#include "uploader/queue/server_pause.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* How long a run waits in all for other uploaders, and for our own backing off to end. */
#define WAIT_BUDGET (5 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND) /* for each report that waits */
#define LONGEST_POLL_INTERVAL (500 * MILLISECOND)

struct queue {
    struct session *session;
    uint64_t wait_budget;
};

static void finish(struct queue *queue, const struct store_entry *entry,
                   enum faultline_upload_outcome outcome, const char *reason)
{
    session_add_result(queue->session, entry,
                       (struct faultline_upload_result){.outcome = outcome, .detail = reason});
}

static bool waits_for_backoff(const struct queue *queue, uint64_t time_left)
{
    return time_left < queue->wait_budget && !session_has(queue->session, FAULTLINE_UPLOAD_NO_WAIT);
}

/* Returns `waits`. A report that does not wait for another try is finished as held. */
static bool wait_or_hold(struct queue *queue, const struct store_entry *entry, bool waits,
                         const char *reason)
{
    if (!waits)
        finish(queue, entry, FAULTLINE_UPLOAD_HELD, reason);
    return waits;
}

static bool has_companion(const struct store_entry *entry, enum store_companion companion)
{
    char path[PATH_MAX];
    return store_companion_path(path, entry->path, companion) && access(path, F_OK) == 0;
}

static uint64_t report_time_left(const struct session *session, const struct store_entry *entry,
                                 struct faultline_error *why)
{
    char path[PATH_MAX];
    struct upload_state state;
    if (!session_has(session, FAULTLINE_UPLOAD_UNATTENDED) ||
        !store_companion_path(path, entry->path, COMPANION_RETRY))
        return 0;
    upload_state_read(path, &state);
    error_set(why, FAULTLINE_ERROR_DELIVERY, "backing off after %s", state.text);
    return state.destination_hash == session->server.hash ? upload_state_time_left(&state) : 0;
}

/* What the scan said may have changed before the lock was ours. */
static bool process_locked(struct queue *queue, const struct store_entry *entry)
{
    struct session *session = queue->session;
    struct faultline_error why;
    uint64_t time_left;
    bool server_asked;
    if (has_companion(entry, COMPANION_SENT) || access(entry->path, F_OK) != 0)
        return false;
    if (entry->state != STORE_REJECTED && has_companion(entry, COMPANION_REJECTED))
        return wait_or_hold(queue, entry, false, "it was refused when another uploader sent it");
    if ((time_left = server_pause_time_left(session, &server_asked, &why)) > 0) {
        if (!server_asked && waits_for_backoff(queue, time_left))
            return true;
        session_stop(session, &why);
        session->undelivered++;
        return false;
    }
    if ((time_left = report_time_left(session, entry, &why)) > 0)
        return wait_or_hold(queue, entry, waits_for_backoff(queue, time_left), why.message);
    delivery_send(session, entry);
    return false;
}

static bool process_opened(struct queue *queue, const struct store_entry *entry, int fd)
{
    struct session *session = queue->session;
    struct faultline_error error;
    enum permission permission =
        permission_check(entry->path, fd, session->options.flags, session->server.hash, &error);
    if (permission == PERMISSION_NOT_AUTOMATIC)
        return false;
    if (permission == PERMISSION_UNKNOWN)
        finish(queue, entry, FAULTLINE_UPLOAD_FAILED, error.message);
    else if (permission == PERMISSION_NO_CONSENT)
        finish(queue, entry, FAULTLINE_UPLOAD_HELD, "its application has no consent to send it");
    else if (session_has(session, FAULTLINE_UPLOAD_DRY_RUN))
        delivery_preview(session, entry);
    else if (session->stopped)
        session->undelivered++;
    else if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return wait_or_hold(queue, entry, queue->wait_budget > 0,
                            "another process is busy with it");
    else
        return process_locked(queue, entry);
    return false;
}

/* The lock goes with the descriptor, so a killed uploader leaves none behind. */
static bool process(struct queue *queue, const struct store_entry *entry)
{
    int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno != ENOENT) {
        struct faultline_error error;
        error_from_errno(&error, "cannot open %s", entry->path);
        finish(queue, entry, FAULTLINE_UPLOAD_FAILED, error.message);
    }
    if (fd < 0)
        return false;
    bool again = process_opened(queue, entry, fd);
    close(fd);
    return again;
}

/* Leaves in the selection the reports that have to wait. */
static void process_each(struct queue *queue, struct selection *selection)
{
    struct faultline_upload_progress *progress = &queue->session->progress;
    size_t waiting = 0;
    for (size_t i = 0; i < selection->count; i++) {
        if (process(queue, selection->items[i].entry))
            selection->items[waiting++] = selection->items[i];
        else
            progress->report++;
    }
    selection->count = waiting;
}

static bool overall_result(const struct session *session, struct faultline_error *error)
{
    const struct faultline_error *cause = &session->cause;
    if (session->undelivered > 0)
        return error_set(error, cause->status, "%zu of %zu reports not delivered: %s",
                         session->undelivered, session->undelivered + session->delivered,
                         cause->message);
    return !session->stopped || error_set(error, cause->status, "%s", cause->message);
}

bool queue_run(struct session *session, struct faultline_error *error)
{
    struct queue queue = {session, WAIT_BUDGET};
    struct selection selection;
    bool selected = selection_make(&selection, session, error);
    session->progress = (struct faultline_upload_progress){1, selection.count};
    while (selected && selection.count > 0) {
        process_each(&queue, &selection);
        uint64_t pause =
            MIN(MIN(selection.count * POLL_INTERVAL, LONGEST_POLL_INTERVAL), queue.wait_budget);
        nanosleep(&(struct timespec){.tv_nsec = (long)pause}, NULL);
        queue.wait_budget -= pause;
    }
    store_scan_release(&selection.scan);
    return selected && overall_result(session, error);
}
