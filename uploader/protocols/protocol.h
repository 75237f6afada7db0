/* The kinds of server. To add one, write NAME.c and list it here and in protocol.c. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_PROTOCOL_H
#define FAULTLINE_UPLOADER_PROTOCOLS_PROTOCOL_H

#include "uploader/protocols/reply.h"
#include "uploader/protocols/request.h"
#include "uploader/protocols/server.h"

struct protocol {
    const char *name;
    /* Whether the form of a URL selects this protocol. May be NULL. */
    bool (*recognize)(const struct server_url *url);
    /* Sets the server's endpoint and credentials from its URL. */
    bool (*configure)(struct server *server, struct faultline_error *error);
    /* Writes the request for one report. A failure is stored in the request. */
    void (*write_request)(struct request *request);
    /* Refines the result that the HTTP status alone has given. */
    reply_interpreter *interpret_reply;
};

extern const struct protocol protocol_breakpad, protocol_sentry, protocol_zip, protocol_s3;

/* Finds the named protocol, or with NULL the one that the server's URL selects, and configures the
 * server for it. Returns NULL on failure. */
const struct protocol *protocol_select(struct server *server, const char *name,
                                       struct faultline_error *error);

#endif
