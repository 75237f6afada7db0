#include "uploader/queue/state.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "store/store.h"
#include "uploader/protocols/reply.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { STATE_FILE_LIMIT = 2048 };
#define FIRST_BACKOFF (2 * SECOND)
#define LONGEST_BACKOFF (6 * 3600 * SECOND)

void upload_state_read(const char *path, struct upload_state *state)
{
    char bytes[STATE_FILE_LIMIT];
    *state = (struct upload_state){0};
    if (file_read_start(path, bytes, sizeof bytes) <= 0)
        return;
    json_t *object = json_loads(bytes, 0, NULL);
    const char *hash, *reason;
    int failures, server_asked;
    json_int_t not_before;
    if (json_unpack(object, "{ss ss si sI sb}", "destination_hash", &hash, "reason", &reason,
                    "failures", &failures, "not_before_ms", &not_before, "server_asked",
                    &server_asked) == 0) {
        *state = (struct upload_state){.destination_hash = strtoull(hash, NULL, 16),
                                       .failures = (unsigned)MAX(failures, 0),
                                       .not_before = (uint64_t)not_before * MILLISECOND,
                                       .server_asked = server_asked};
        struct text text = TEXT_IN(state->text);
        text_append_printable(&text, reason, strlen(reason));
    }
    json_decref(object);
}

static json_t *to_json(const struct upload_state *state)
{
    json_int_t now = time(NULL);
    if (state->accepted)
        return json_pack("{sI ss ss}", "time", now, "destination", state->destination, "server_id",
                         state->text);
    char hash[17];
    text_print(hash, sizeof hash, "%016" PRIx64, state->destination_hash);
    return json_pack("{sI ss ss ss si sI sb}", "time", now, "destination", state->destination,
                     "destination_hash", hash, "reason", state->text, "failures",
                     (int)state->failures, "not_before_ms",
                     (json_int_t)(state->not_before / MILLISECOND), "server_asked",
                     state->server_asked);
}

/* It is not synced: a record lost with the power only has a report sent again, under its id. */
bool upload_state_write(const char *path, const struct upload_state *state,
                        struct faultline_error *error)
{
    char bytes[STATE_FILE_LIMIT];
    json_t *object = to_json(state);
    size_t size = json_dumpb(object, bytes, sizeof bytes, 0);
    json_decref(object);
    if (size == 0 || size >= sizeof bytes)
        return error_out_of_memory(error);
    bytes[size++] = '\n';
    return store_write_file(path, bytes, size, 0, error);
}

uint64_t upload_state_time_left(const struct upload_state *state)
{
    uint64_t now = clock_read(CLOCK_REALTIME);
    uint64_t left = state->not_before > now ? state->not_before - now : 0;
    return left <= REPLY_PAUSE_LIMIT * SECOND ? left : 0;
}

/* One failure is no sign of an outage. The jitter keeps a fleet from coming back all at once. */
uint64_t upload_state_backoff(unsigned failures)
{
    if (failures < 2)
        return 0;
    uint64_t longest = MIN(FIRST_BACKOFF << 2 * MIN(failures - 2, 8), LONGEST_BACKOFF);
    uint64_t jitter = clock_read(CLOCK_MONOTONIC);
    (void)!getrandom(&jitter, sizeof jitter, GRND_NONBLOCK);
    return longest - jitter % (longest / 2);
}
