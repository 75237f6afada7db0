/* What the store remembers of uploads: a JSON object in a report's .sent, .rejected or .retry
 * companion, and in ROOT/server-HASH.delay for a server as a whole. */
#ifndef FAULTLINE_UPLOADER_QUEUE_STATE_H
#define FAULTLINE_UPLOADER_QUEUE_STATE_H

#include "base/error.h"

#include <stdint.h>

enum { UPLOAD_STATE_TEXT_SIZE = 256 };

struct upload_state {
    const char *destination; /* written, but not read back */
    uint64_t destination_hash;
    bool accepted;
    char text[UPLOAD_STATE_TEXT_SIZE]; /* the server's id if accepted, or else the reason */
    unsigned failures;
    uint64_t not_before; /* nanoseconds since 1970 */
    bool server_asked;   /* for that delay; otherwise it is our own backing off */
};

/* A missing or damaged file reads as all zero. */
void upload_state_read(const char *path, struct upload_state *state);

/* Replaces the file in one step. */
bool upload_state_write(const char *path, const struct upload_state *state,
                        struct faultline_error *error);

/* Nanoseconds until not_before. A time too far ahead means that the clock was set back. */
uint64_t upload_state_time_left(const struct upload_state *state);

/* The delay, in nanoseconds, after so many failures in a row. */
uint64_t upload_state_backoff(unsigned failures);

#endif
