#include "uploader/queue/record.h"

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

enum { RECORD_FILE_LIMIT = 2048 };
#define FIRST_BACKOFF (2 * SECOND)
#define LONGEST_BACKOFF (6 * 3600 * SECOND)

void record_read(const char *path, struct record *record)
{
    char bytes[RECORD_FILE_LIMIT];
    *record = (struct record){0};
    if (file_read_start(path, bytes, sizeof bytes) <= 0)
        return;
    json_t *object = json_loads(bytes, 0, NULL);
    const char *hash, *reason;
    int failures, server_asked;
    json_int_t not_before;
    if (json_unpack(object, "{ss ss si sI sb}", "destination_hash", &hash, "reason", &reason,
                    "failures", &failures, "not_before_ms", &not_before, "server_asked",
                    &server_asked) == 0) {
        *record = (struct record){.destination_hash = strtoull(hash, NULL, 16),
                                  .failures = (unsigned)MAX(failures, 0),
                                  .not_before = (uint64_t)not_before * MILLISECOND,
                                  .server_asked = server_asked};
        struct text text = TEXT_IN(record->text);
        text_append_printable(&text, reason, strlen(reason));
    }
    json_decref(object);
}

static json_t *to_json(const struct record *record)
{
    json_int_t now = time(NULL);
    if (record->accepted)
        return json_pack("{sI ss ss}", "time", now, "destination", record->destination, "server_id",
                         record->text);
    char hash[17];
    text_print(hash, sizeof hash, "%016" PRIx64, record->destination_hash);
    return json_pack("{sI ss ss ss si sI sb}", "time", now, "destination", record->destination,
                     "destination_hash", hash, "reason", record->text, "failures",
                     (int)record->failures, "not_before_ms",
                     (json_int_t)(record->not_before / MILLISECOND), "server_asked",
                     record->server_asked);
}

/* It is not synced: a record lost with the power only has a report sent again, under its id. */
bool record_write(const char *path, const struct record *record, struct faultline_error *error)
{
    char bytes[RECORD_FILE_LIMIT];
    json_t *object = to_json(record);
    size_t size = json_dumpb(object, bytes, sizeof bytes, 0);
    json_decref(object);
    if (size == 0 || size >= sizeof bytes)
        return error_out_of_memory(error);
    bytes[size++] = '\n';
    return store_write_file(path, bytes, size, 0, error);
}

uint64_t record_time_left(const struct record *record)
{
    uint64_t now = clock_read(CLOCK_REALTIME);
    uint64_t left = record->not_before > now ? record->not_before - now : 0;
    return left <= REPLY_DELAY_LIMIT * SECOND ? left : 0;
}

/* One failure is no sign of an outage. The jitter keeps a fleet from coming back all at once. */
uint64_t record_backoff(unsigned failures)
{
    if (failures < 2)
        return 0;
    uint64_t longest = MIN(FIRST_BACKOFF << 2 * MIN(failures - 2, 8), LONGEST_BACKOFF);
    uint64_t jitter = clock_read(CLOCK_MONOTONIC);
    (void)!getrandom(&jitter, sizeof jitter, GRND_NONBLOCK);
    return longest - jitter % (longest / 2);
}
