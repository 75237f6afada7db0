/* Answering a request, on top of libmicrohttpd. */
#ifndef FAULTLINE_COLLECTOR_HTTP_REPLY_H
#define FAULTLINE_COLLECTOR_HTTP_REPLY_H

#include "collector/refusal.h"

#include <jansson.h>

#define HTTP_TEXT "text/plain; charset=utf-8"
#define HTTP_JSON "application/json"

/* Adds the headers that every answer has, and takes the response, which may be NULL. With a
 * `file_name` a browser saves the content instead of showing it. */
enum MHD_Result http_reply(struct MHD_Connection *connection, unsigned status,
                           struct MHD_Response *response, const char *type, const char *file_name);
enum MHD_Result http_reply_line(struct MHD_Connection *connection, unsigned status,
                                const char *line);

/* Takes the descriptor. */
enum MHD_Result http_reply_file(struct MHD_Connection *connection, int fd, const char *type,
                                const char *file_name);

/* Takes the value. NULL stands for the failure that `refusal` holds. */
enum MHD_Result http_reply_json(struct MHD_Connection *connection, json_t *value,
                                struct refusal *refusal);

/* If the refusal has no status yet, its error decides it. */
enum MHD_Result http_refuse(struct MHD_Connection *connection, struct refusal *refusal);

/* Refuses in the middle of a body, where libmicrohttpd would take no response, and closes. */
enum MHD_Result http_interrupt(struct MHD_Connection *connection, const struct refusal *refusal);

/* Discards for a moment what a refused client is still sending. Closing at once would reset the
 * connection, and the client would see a network error in place of the answer. */
void http_linger(struct MHD_Connection *connection);

#endif
