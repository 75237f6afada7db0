/* A kind of server. To add one, write protocol_NAME.c and list it here and in server.c. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_PROTOCOL_H
#define FAULTLINE_UPLOADER_PROTOCOLS_PROTOCOL_H

#include "uploader/protocols/reply.h"
#include "uploader/protocols/request.h"
#include "uploader/protocols/server.h"

struct protocol {
    const char *name;
    /* Whether a URL is this protocol's by its form. May be NULL. */
    bool (*recognize)(const struct server_url *url);
    /* Sets the server's endpoint and credentials from its URL. */
    bool (*configure)(struct server *server, struct faultline_error *error);
    /* Writes the request for its report. A failure stays in the request. */
    void (*write_request)(struct request *request);
    /* Corrects what the status alone has said of the reply. */
    void (*interpret_reply)(const struct reply *reply, struct reply_result *result);
};

extern const struct protocol protocol_breakpad, protocol_sentry, protocol_zip, protocol_s3;

#endif
