/* A request's body as it arrives: inflated if it was gzipped, and held to the limits on size. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_BODY_H
#define FAULTLINE_COLLECTOR_INTAKE_BODY_H

#include "collector/options.h"
#include "collector/refusal.h"

#define ZLIB_CONST
#include <zlib.h>

/* Takes the next piece. It fills in the refusal if it fails. */
typedef bool body_consumer(void *context, const char *bytes, size_t size);

/* Set the first four, and zero the rest. */
struct body {
    const struct collector_limits *limits;
    struct refusal *refusal;
    body_consumer *consume;
    void *context;

    uint64_t received, inflated;
    bool gzipped, in_member;
    z_stream stream;
};

/* Refuses what the headers already show to be too large or unreadable. */
bool body_begin(struct body *body, struct MHD_Connection *connection);
bool body_receive(struct body *body, const char *bytes, size_t size);
/* Fails if a gzipped body was cut off. */
bool body_end(struct body *body);
void body_release(struct body *body);

#endif
