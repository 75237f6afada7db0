#include "uploader/queue/server_pause.h"

#include "base/clock.h"

#include <inttypes.h>
#include <unistd.h>

struct pause_file {
    char path[PATH_MAX + 32];
    struct upload_state state;
};

static void read_pause_file(const struct session *session, struct pause_file *file)
{
    text_print(file->path, sizeof file->path, "%s/server-%016" PRIx64 ".delay", session->root,
               session->server.hash);
    upload_state_read(file->path, &file->state);
}

static bool is_requested_pause(const struct upload_state *state)
{
    return state->server_asked && upload_state_time_left(state) > 0;
}

uint64_t server_pause_time_left(const struct session *session, bool *server_asked,
                                struct faultline_error *why)
{
    struct pause_file file;
    read_pause_file(session, &file);
    uint64_t left = upload_state_time_left(&file.state), seconds = (left + SECOND - 1) / SECOND;
    *server_asked = file.state.server_asked;
    if (*server_asked)
        error_set(why, FAULTLINE_ERROR_DELIVERY,
                  "%s asked for a pause, which ends in %" PRIu64 " s", session->server.name,
                  seconds);
    else if (session_has(session, FAULTLINE_UPLOAD_UNATTENDED))
        error_set(why, FAULTLINE_ERROR_DELIVERY, "backing off for %" PRIu64 " s more after %s",
                  seconds, file.state.text);
    else
        return 0;
    return left;
}

bool server_pause_start(const struct session *session, uint64_t seconds, const char *reason,
                        struct faultline_error *error)
{
    struct pause_file file;
    read_pause_file(session, &file);
    struct upload_state state = {.destination = session->server.name,
                                 .destination_hash = session->server.hash,
                                 .failures = file.state.failures + (seconds == 0),
                                 .server_asked = seconds > 0};
    uint64_t length = seconds > 0 ? seconds * SECOND : upload_state_backoff(state.failures);
    state.not_before = clock_read(CLOCK_REALTIME) + length;
    text_print(state.text, sizeof state.text, "%s", reason);
    bool outlasted = is_requested_pause(&file.state) &&
                     (seconds == 0 || file.state.not_before > state.not_before);
    return outlasted || upload_state_write(file.path, &state, error);
}

void server_pause_end(const struct session *session)
{
    struct pause_file file;
    read_pause_file(session, &file);
    if (file.state.not_before != 0 && !is_requested_pause(&file.state))
        unlink(file.path);
}
