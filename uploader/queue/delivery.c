#include "uploader/queue/delivery.h"

#include "base/clock.h"
#include "store/scratch.h"
#include "uploader/queue/preview.h"
#include "uploader/queue/server_pause.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CONSECUTIVE_FAILURE_LIMIT = 5 };

struct delivery {
    struct session *session;
    const struct store_entry *entry;
    enum shrink_step shrink;
    uint64_t refused_size; /* of the smallest body that was too large */
    struct reply_result result;
    struct upload_state state;
    struct faultline_error error;
};

static bool open_outgoing(struct delivery *delivery, struct outgoing_report *outgoing)
{
    struct outgoing_options options = {
        .path = delivery->entry->path,
        .scratch_beside = delivery->entry->path,
        .frames_only = session_has(delivery->session, FAULTLINE_UPLOAD_FRAMES_ONLY),
        .consent_given = !session_has(delivery->session, FAULTLINE_UPLOAD_IGNORE_CONSENT),
        /* Right after a crash, the reporter is still at work on the names. */
        .resolve = session_has(delivery->session, FAULTLINE_UPLOAD_UNATTENDED),
        .shrink = delivery->shrink,
    };
    return outgoing_open(outgoing, &options, &delivery->error);
}

/* A step that has not made the body smaller is passed over. */
static bool send_outgoing(struct delivery *delivery, const struct outgoing_report *outgoing)
{
    struct session *session = delivery->session;
    struct reply_result *result = &delivery->result;
    struct request request;
    bool done =
        request_build(&request, outgoing, session->protocol->write_request, NULL, &delivery->error);
    if (done && request.size < delivery->refused_size) {
        delivery->refused_size = request.size;
        done = http_send(&session->http, &request, result, &delivery->error);
        if (result->kind == REPLY_ACCEPTED && *request.path)
            text_print(result->text, sizeof result->text, "%s", request.path + 1);
    }
    request_release(&request);
    return done;
}

static bool send_until_it_fits(struct delivery *delivery)
{
    for (;; delivery->shrink++) {
        struct outgoing_report outgoing;
        bool answered = open_outgoing(delivery, &outgoing) && send_outgoing(delivery, &outgoing);
        outgoing_close(&outgoing);
        if (!answered || delivery->result.kind != REPLY_TOO_LARGE ||
            delivery->shrink == SHRINK_STEP_COUNT - 1)
            return answered;
    }
}

/* A report whose delivery cannot be recorded would be sent again on every run. */
static bool check_recordable(struct delivery *delivery)
{
    char folder[PATH_MAX];
    scratch_folder_of(folder, delivery->entry->path);
    return faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0 ||
           error_from_errno(&delivery->error, "cannot record deliveries in %s", folder);
}

static void remove_companion(const struct delivery *delivery, enum store_companion companion)
{
    char path[PATH_MAX];
    if (store_companion_path(path, delivery->entry->path, companion))
        unlink(path);
}

/* The new state is written before the old one goes, so that a kill leaves one or the other. */
static bool save_state(struct delivery *delivery, enum store_companion companion)
{
    char path[PATH_MAX];
    if (!store_companion_path(path, delivery->entry->path, companion))
        return error_set(&delivery->error, FAULTLINE_ERROR_LIMIT, "the path %s is too long",
                         delivery->entry->path);
    if (companion == COMPANION_RETRY) {
        struct upload_state earlier;
        upload_state_read(path, &earlier);
        delivery->state.failures = earlier.failures + 1;
        delivery->state.not_before =
            clock_read(CLOCK_REALTIME) + upload_state_backoff(delivery->state.failures);
    }
    bool written = upload_state_write(path, &delivery->state, &delivery->error);
    /* Even a full disk usually takes an empty file, and that is enough to prevent a repeat. */
    if (!written && (companion != COMPANION_SENT || mknod(path, S_IFREG | 0600, 0) != 0))
        return false;
    if (companion != COMPANION_RETRY)
        remove_companion(delivery, COMPANION_RETRY);
    if (companion != COMPANION_REJECTED)
        remove_companion(delivery, COMPANION_REJECTED);
    return written;
}

static void finish(struct delivery *delivery, enum faultline_upload_outcome outcome)
{
    enum store_companion companion = outcome == FAULTLINE_UPLOAD_SENT       ? COMPANION_SENT
                                     : outcome == FAULTLINE_UPLOAD_REJECTED ? COMPANION_REJECTED
                                                                            : COMPANION_RETRY;
    struct session *session = delivery->session;
    delivery->state.destination = session->server.name;
    delivery->state.destination_hash = session->server.hash;
    if (!session_has(session, FAULTLINE_UPLOAD_DRY_RUN) && !save_state(delivery, companion))
        session_stop(session, &delivery->error);
    session_add_result(session, delivery->entry,
                       (struct faultline_upload_result){
                           .outcome = outcome,
                           .detail = delivery->state.text,
                           .shrunk = delivery->state.accepted && delivery->shrink != SHRINK_NOTHING,
                       });
}

/* A file that is no report would otherwise be tried for ever. */
static void finish_after_local_error(struct delivery *delivery)
{
    enum faultline_status status = delivery->error.status;
    if (status == FAULTLINE_ERROR_FORMAT || status == FAULTLINE_ERROR_LIMIT) {
        struct text text = TEXT_IN(delivery->state.text);
        secrets_redact(&delivery->session->server.secrets, &text, delivery->error.message);
        finish(delivery, FAULTLINE_UPLOAD_REJECTED);
        return;
    }
    if (status != FAULTLINE_ERROR_SYSTEM && status != FAULTLINE_ERROR_NOT_FOUND)
        session_stop(delivery->session, &delivery->error);
    session_add_result(delivery->session, delivery->entry,
                       (struct faultline_upload_result){.outcome = FAULTLINE_UPLOAD_FAILED,
                                                        .detail = delivery->error.message});
}

static void describe_result(struct delivery *delivery)
{
    const struct server *server = &delivery->session->server;
    struct text text = TEXT_IN(delivery->state.text);
    delivery->state.accepted = delivery->result.kind == REPLY_ACCEPTED;
    if (!delivery->state.accepted)
        text_format(&text, "%.*s: ", UPLOAD_STATE_TEXT_SIZE / 2, server->name);
    if (!delivery->state.accepted && delivery->result.pause > 0)
        text_format(&text, "asked for a pause of %" PRIu64 " s with ", delivery->result.pause);
    secrets_redact(&server->secrets, &text, delivery->result.text);
}

static void update_server_pause(struct delivery *delivery)
{
    struct session *session = delivery->session;
    const struct reply_result *result = &delivery->result;
    session->consecutive_failures =
        result->kind == REPLY_FAILED ? session->consecutive_failures + 1 : 0;
    bool down = result->kind == REPLY_SERVER_DOWN ||
                session->consecutive_failures >= CONSECUTIVE_FAILURE_LIMIT;
    if (!down && result->pause == 0) {
        if (result->kind != REPLY_FAILED)
            server_pause_end(session);
        return;
    }
    bool noted = server_pause_start(session, result->pause, delivery->state.text, &delivery->error);
    if (down)
        error_set(&delivery->error, FAULTLINE_ERROR_DELIVERY, "%s", delivery->state.text);
    if (down || !noted)
        session_stop(session, &delivery->error);
}

void delivery_send(struct session *session, const struct store_entry *entry)
{
    struct delivery delivery = {session, entry, .refused_size = UINT64_MAX};
    if (!check_recordable(&delivery) || !send_until_it_fits(&delivery)) {
        finish_after_local_error(&delivery);
        return;
    }
    describe_result(&delivery);
    enum reply_result_kind kind = delivery.result.kind;
    finish(&delivery, kind == REPLY_ACCEPTED ? FAULTLINE_UPLOAD_SENT
                      : kind == REPLY_REJECTED || kind == REPLY_TOO_LARGE
                          ? FAULTLINE_UPLOAD_REJECTED
                          : FAULTLINE_UPLOAD_FAILED);
    update_server_pause(&delivery);
}

void delivery_preview(struct session *session, const struct store_entry *entry)
{
    struct delivery delivery = {session, entry};
    struct outgoing_report outgoing;
    char *lines = open_outgoing(&delivery, &outgoing)
                      ? preview_request(session, &outgoing, &delivery.error)
                      : NULL;
    outgoing_close(&outgoing);
    if (lines)
        session_add_result(session, entry,
                           (struct faultline_upload_result){.outcome = FAULTLINE_UPLOAD_PREVIEWED,
                                                            .detail = lines});
    else
        finish_after_local_error(&delivery);
    free(lines);
}
