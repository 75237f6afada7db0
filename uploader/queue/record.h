/* What the store remembers of uploads: a JSON object in a report's .sent, .rejected or .retry
 * companion, and in ROOT/server-HASH.delay for a server as a whole. */
#ifndef FAULTLINE_UPLOADER_QUEUE_RECORD_H
#define FAULTLINE_UPLOADER_QUEUE_RECORD_H

#include "base/error.h"

#include <stdint.h>

enum { RECORD_TEXT_SIZE = 256 };

struct record {
    const char *destination; /* written, but not read back */
    uint64_t destination_hash;
    bool accepted;
    char text[RECORD_TEXT_SIZE]; /* the server's id if accepted, or else the reason */
    unsigned failures;
    uint64_t not_before; /* nanoseconds since 1970 */
    bool server_asked;   /* for that delay; otherwise it is our own backing off */
};

/* A missing or damaged file reads as all zero. */
void record_read(const char *path, struct record *record);

/* Replaces the file in one step. */
bool record_write(const char *path, const struct record *record, struct faultline_error *error);

/* Nanoseconds until not_before. A time too far ahead means that the clock was set back. */
uint64_t record_time_left(const struct record *record);

/* The delay, in nanoseconds, after so many failures in a row. */
uint64_t record_backoff(unsigned failures);

#endif
