/* Who may read, and who may upload. */
#ifndef FAULTLINE_COLLECTOR_HTTP_ACCESS_H
#define FAULTLINE_COLLECTOR_HTTP_ACCESS_H

#include "collector/collector.h"
#include "collector/http/address.h"
#include "collector/http/reply.h"

enum { ACCESS_SECRET_LIMIT = 256 };

struct access {
    char token[ACCESS_SECRET_LIMIT + 1];
    const char *upload_key; /* may be NULL */
    const char *const *hosts;
    bool on_loopback;
};

/* Fails for options that would let strangers upload, or uploaders read. */
bool access_init(struct access *access, const struct collector_options *options,
                 const union address *address, struct faultline_error *error);

/* A Host that is none of ours comes from a page whose own name was pointed at this server. */
bool access_check_host(const struct access *access, struct MHD_Connection *connection,
                       struct refusal *refusal);

/* These check the Host too. */
bool access_check_reader(const struct access *access, struct MHD_Connection *connection,
                         struct refusal *refusal);
bool access_check_uploader(const struct access *access, struct MHD_Connection *connection,
                           struct refusal *refusal);

#endif
