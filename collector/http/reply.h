/* Reading a request and answering it, on top of libmicrohttpd. */
#ifndef FAULTLINE_COLLECTOR_HTTP_REPLY_H
#define FAULTLINE_COLLECTOR_HTTP_REPLY_H

#include "base/error.h"

#include <microhttpd.h>

#define HTTP_TEXT "text/plain; charset=utf-8"
#define HTTP_JSON "application/json"

/* Why a request is not served. A status of 0 means that nothing has gone wrong. */
struct refusal {
    unsigned status;
    struct faultline_error error;
};

/* Returns false, like error_set(). */
#define REFUSE(refusal, http_status, ...)                                                          \
    ((refusal)->status = (http_status),                                                            \
     error_set(&(refusal)->error, FAULTLINE_ERROR_ARGUMENT, __VA_ARGS__))

/* For a refusal whose error a call has just filled in: chooses the status, and returns false. The
 * server's own failures are logged, and the client learns none of their details. */
bool refusal_from_error(struct refusal *refusal);
bool refusal_out_of_memory(struct refusal *refusal);

/* These return NULL if the request has none. */
const char *http_header(struct MHD_Connection *connection, const char *name);
const char *http_argument(struct MHD_Connection *connection, const char *name);

/* Adds the headers that every answer has, and takes the response, which may be NULL. With a
 * `file_name` a browser saves the content instead of showing it. */
enum MHD_Result http_reply(struct MHD_Connection *connection, unsigned status,
                           struct MHD_Response *response, const char *type, const char *file_name);
enum MHD_Result http_reply_line(struct MHD_Connection *connection, unsigned status,
                                const char *line);
enum MHD_Result http_refuse(struct MHD_Connection *connection, const struct refusal *refusal);

/* Refuses in the middle of a body, where libmicrohttpd would take no response, and closes. */
enum MHD_Result http_interrupt(struct MHD_Connection *connection, const struct refusal *refusal);

/* Discards for a moment what a refused client is still sending. Closing at once would reset the
 * connection, and the client would see a network error in place of the answer. */
void http_linger(struct MHD_Connection *connection);

#endif
