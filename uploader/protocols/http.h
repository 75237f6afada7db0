/* Sending requests to one server through libcurl, over one connection where it allows that. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_HTTP_H
#define FAULTLINE_UPLOADER_PROTOCOLS_HTTP_H

#include "uploader/protocols/protocol.h"

#include <curl/curl.h>

struct http_options {
    const char *ca_file; /* may be NULL */
    unsigned timeout_seconds;
    bool (*on_progress)(void *context, uint64_t sent, uint64_t total); /* false cancels */
    void *context;
};

/* Set the first three members and zero the rest. Nothing is set up until the first request. */
struct http {
    const struct server *server;
    const struct protocol *protocol;
    struct http_options options;
    CURL *curl;
    char failure[CURL_ERROR_SIZE];
};

/* Whatever the network or the server does gives a result. This fails only for trouble on this
 * machine, or if it was cancelled. */
bool http_send(struct http *http, const struct request *request, struct reply_result *result,
               struct faultline_error *error);

void http_release(struct http *http);

#endif
