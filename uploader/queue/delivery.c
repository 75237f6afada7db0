#include "uploader/queue/delivery.h"

#include "base/clock.h"
#include "store/scratch.h"
#include "uploader/privacy/preview.h"
#include "uploader/queue/delay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FAILURES_THAT_MEAN_DOWN = 5 };

struct delivery {
    struct session *session;
    const struct store_entry *entry;
    enum shrink_step shrink;
    uint64_t refused_size; /* of the smallest body that was too large */
    struct verdict verdict;
    struct record record;
    struct faultline_error error;
};

static bool open_payload(struct delivery *delivery, struct payload *payload)
{
    struct payload_options options = {
        .path = delivery->entry->path,
        .scratch_beside = delivery->entry->path,
        .frames_only = session_has(delivery->session, FAULTLINE_UPLOAD_FRAMES_ONLY),
        .consent_given = !session_has(delivery->session, FAULTLINE_UPLOAD_IGNORE_CONSENT),
        /* Right after a crash, the reporter is still at work on the names. */
        .resolve = session_has(delivery->session, FAULTLINE_UPLOAD_UNATTENDED),
        .shrink = delivery->shrink,
    };
    return payload_open(payload, &options, &delivery->error);
}

/* A step that has not made the body smaller is passed over. */
static bool send_payload(struct delivery *delivery, const struct payload *payload)
{
    struct session *session = delivery->session;
    struct verdict *verdict = &delivery->verdict;
    struct request request;
    bool done =
        request_build(&request, payload, session->server.protocol->compose, NULL, &delivery->error);
    if (done && request.size < delivery->refused_size) {
        delivery->refused_size = request.size;
        done = http_send(&session->http, &request, verdict, &delivery->error);
        if (verdict->kind == VERDICT_ACCEPTED && *request.path)
            text_print(verdict->text, sizeof verdict->text, "%s", request.path + 1);
    }
    request_release(&request);
    return done;
}

static bool send_until_it_fits(struct delivery *delivery)
{
    for (;; delivery->shrink++) {
        struct payload payload;
        bool judged = open_payload(delivery, &payload) && send_payload(delivery, &payload);
        payload_close(&payload);
        if (!judged || delivery->verdict.kind != VERDICT_TOO_LARGE ||
            delivery->shrink == SHRINK_STEP_COUNT - 1)
            return judged;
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
static bool record_state(struct delivery *delivery, enum store_companion companion)
{
    char path[PATH_MAX];
    if (!store_companion_path(path, delivery->entry->path, companion))
        return error_set(&delivery->error, FAULTLINE_ERROR_LIMIT, "the path %s is too long",
                         delivery->entry->path);
    if (companion == COMPANION_RETRY) {
        struct record earlier;
        record_read(path, &earlier);
        delivery->record.failures = earlier.failures + 1;
        delivery->record.not_before =
            clock_read(CLOCK_REALTIME) + record_backoff(delivery->record.failures);
    }
    bool written = record_write(path, &delivery->record, &delivery->error);
    /* Even a full disk usually takes an empty file, and that is enough to prevent a repeat. */
    if (!written && (companion != COMPANION_SENT || mknod(path, S_IFREG | 0600, 0) != 0))
        return false;
    if (companion != COMPANION_RETRY)
        remove_companion(delivery, COMPANION_RETRY);
    if (companion != COMPANION_REJECTED)
        remove_companion(delivery, COMPANION_REJECTED);
    return written;
}

static void conclude(struct delivery *delivery, enum faultline_upload_outcome outcome)
{
    enum store_companion companion = outcome == FAULTLINE_UPLOAD_SENT       ? COMPANION_SENT
                                     : outcome == FAULTLINE_UPLOAD_REJECTED ? COMPANION_REJECTED
                                                                            : COMPANION_RETRY;
    struct session *session = delivery->session;
    delivery->record.destination = session->server.name;
    delivery->record.destination_hash = session->server.hash;
    if (!session_has(session, FAULTLINE_UPLOAD_DRY_RUN) && !record_state(delivery, companion))
        session_stop(session, &delivery->error);
    session_conclude(session, delivery->entry,
                     (struct faultline_upload_result){
                         .outcome = outcome,
                         .detail = delivery->record.text,
                         .shrunk = delivery->record.accepted && delivery->shrink != SHRINK_NOTHING,
                     });
}

/* A file that is no report would otherwise be tried for ever. */
static void conclude_local_failure(struct delivery *delivery)
{
    enum faultline_status status = delivery->error.status;
    if (status == FAULTLINE_ERROR_FORMAT || status == FAULTLINE_ERROR_LIMIT) {
        struct text text = TEXT_IN(delivery->record.text);
        secrets_hide(&delivery->session->server.secrets, &text, delivery->error.message);
        conclude(delivery, FAULTLINE_UPLOAD_REJECTED);
        return;
    }
    if (status != FAULTLINE_ERROR_SYSTEM && status != FAULTLINE_ERROR_NOT_FOUND)
        session_stop(delivery->session, &delivery->error);
    session_conclude(delivery->session, delivery->entry,
                     (struct faultline_upload_result){.outcome = FAULTLINE_UPLOAD_FAILED,
                                                      .detail = delivery->error.message});
}

static void word_verdict(struct delivery *delivery)
{
    const struct server *server = &delivery->session->server;
    struct text text = TEXT_IN(delivery->record.text);
    delivery->record.accepted = delivery->verdict.kind == VERDICT_ACCEPTED;
    if (!delivery->record.accepted)
        text_format(&text, "%.*s: ", RECORD_TEXT_SIZE / 2, server->name);
    if (!delivery->record.accepted && delivery->verdict.delay > 0)
        text_format(&text, "asked for a pause of %" PRIu64 " s with ", delivery->verdict.delay);
    secrets_hide(&server->secrets, &text, delivery->verdict.text);
}

static void note_server_health(struct delivery *delivery)
{
    struct session *session = delivery->session;
    const struct verdict *verdict = &delivery->verdict;
    session->failures_in_a_row =
        verdict->kind == VERDICT_FAILED ? session->failures_in_a_row + 1 : 0;
    bool down = verdict->kind == VERDICT_SERVER_DOWN ||
                session->failures_in_a_row >= FAILURES_THAT_MEAN_DOWN;
    if (!down && verdict->delay == 0) {
        if (verdict->kind != VERDICT_FAILED)
            delay_end(session);
        return;
    }
    bool noted = delay_start(session, verdict->delay, delivery->record.text, &delivery->error);
    if (down)
        error_set(&delivery->error, FAULTLINE_ERROR_DELIVERY, "%s", delivery->record.text);
    if (down || !noted)
        session_stop(session, &delivery->error);
}

void delivery_send(struct session *session, const struct store_entry *entry)
{
    struct delivery delivery = {session, entry, .refused_size = UINT64_MAX};
    if (!check_recordable(&delivery) || !send_until_it_fits(&delivery)) {
        conclude_local_failure(&delivery);
        return;
    }
    word_verdict(&delivery);
    enum verdict_kind kind = delivery.verdict.kind;
    conclude(&delivery, kind == VERDICT_ACCEPTED ? FAULTLINE_UPLOAD_SENT
                        : kind == VERDICT_REFUSED || kind == VERDICT_TOO_LARGE
                            ? FAULTLINE_UPLOAD_REJECTED
                            : FAULTLINE_UPLOAD_FAILED);
    note_server_health(&delivery);
}

void delivery_preview(struct session *session, const struct store_entry *entry)
{
    struct delivery delivery = {session, entry};
    struct payload payload;
    char *lines = open_payload(&delivery, &payload)
                      ? preview_request(&session->server, &payload, session->options.save_directory,
                                        &delivery.error)
                      : NULL;
    payload_close(&payload);
    if (lines)
        session_conclude(session, entry,
                         (struct faultline_upload_result){.outcome = FAULTLINE_UPLOAD_PREVIEWED,
                                                          .detail = lines});
    else
        conclude_local_failure(&delivery);
    free(lines);
}
