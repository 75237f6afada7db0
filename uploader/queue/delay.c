#include "uploader/queue/delay.h"

#include "base/clock.h"

#include <inttypes.h>
#include <unistd.h>

struct delay {
    char path[PATH_MAX + 32];
    struct record record;
};

static void read_delay(const struct session *session, struct delay *delay)
{
    text_print(delay->path, sizeof delay->path, "%s/server-%016" PRIx64 ".delay", session->root,
               session->server.hash);
    record_read(delay->path, &delay->record);
}

static bool is_binding(const struct record *record)
{
    return record->server_asked && record_time_left(record) > 0;
}

uint64_t delay_time_left(const struct session *session, bool *server_asked,
                         struct faultline_error *why)
{
    struct delay delay;
    read_delay(session, &delay);
    uint64_t left = record_time_left(&delay.record), seconds = (left + SECOND - 1) / SECOND;
    *server_asked = delay.record.server_asked;
    if (*server_asked)
        error_set(why, FAULTLINE_ERROR_DELIVERY,
                  "%s asked for a pause, which ends in %" PRIu64 " s", session->server.name,
                  seconds);
    else if (session_has(session, FAULTLINE_UPLOAD_UNATTENDED))
        error_set(why, FAULTLINE_ERROR_DELIVERY, "backing off for %" PRIu64 " s more after %s",
                  seconds, delay.record.text);
    else
        return 0;
    return left;
}

bool delay_start(const struct session *session, uint64_t seconds, const char *reason,
                 struct faultline_error *error)
{
    struct delay delay;
    read_delay(session, &delay);
    struct record record = {.destination = session->server.name,
                            .destination_hash = session->server.hash,
                            .failures = delay.record.failures + (seconds == 0),
                            .server_asked = seconds > 0};
    uint64_t length = seconds > 0 ? seconds * SECOND : record_backoff(record.failures);
    record.not_before = clock_read(CLOCK_REALTIME) + length;
    text_print(record.text, sizeof record.text, "%s", reason);
    bool outlasted =
        is_binding(&delay.record) && (seconds == 0 || delay.record.not_before > record.not_before);
    return outlasted || record_write(delay.path, &record, error);
}

void delay_end(const struct session *session)
{
    struct delay delay;
    read_delay(session, &delay);
    if (delay.record.not_before != 0 && !is_binding(&delay.record))
        unlink(delay.path);
}
