#include "collector/http/reply.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINGER_MILLISECONDS = 2000, LINGER_QUIET_MILLISECONDS = 250 };

static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

static const struct {
    unsigned status;
    const char *name, *value;
} status_headers[] = {
    {MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer"},
    {MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD, PATCH, POST, PUT"},
    {MHD_HTTP_SERVICE_UNAVAILABLE, "Retry-After", "10"},
    {MHD_HTTP_INSUFFICIENT_STORAGE, "Retry-After", "600"},
};

/* The name comes from a crash, so all but the plainest bytes are percent-encoded (RFC 8187). */
static bool add_file_name(struct MHD_Response *response, const char *name)
{
    char buffer[1024];
    struct text value = TEXT_IN(buffer);
    text_append_string(&value, "attachment; filename*=UTF-8''");
    for (size_t i = 0; name[i] && i < NAME_MAX; i++) {
        if (strchr("abcdefghijklmnopqrstuvwxyz0123456789.-_", name[i]))
            text_append(&value, &name[i], 1);
        else
            text_format(&value, "%%%02x", (unsigned char)name[i]);
    }
    return MHD_add_response_header(response, "Content-Disposition", buffer);
}

enum MHD_Result http_reply(struct MHD_Connection *connection, unsigned status,
                           struct MHD_Response *response, const char *type, const char *file_name)
{
    if (!response)
        return MHD_NO;
    bool ready = MHD_add_response_header(response, "Content-Type", type) &&
                 (!file_name || add_file_name(response, file_name));
    for (size_t i = 0; ready && i < COUNT(common_headers); i++)
        ready = MHD_add_response_header(response, common_headers[i][0], common_headers[i][1]);
    for (size_t i = 0; ready && i < COUNT(status_headers); i++)
        if (status_headers[i].status == status)
            ready =
                MHD_add_response_header(response, status_headers[i].name, status_headers[i].value);
    enum MHD_Result result = ready ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result http_reply_line(struct MHD_Connection *connection, unsigned status,
                                const char *line)
{
    char body[1024];
    text_print(body, sizeof body, "%s\n", line);
    return http_reply(connection, status,
                      MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_COPY),
                      HTTP_TEXT, NULL);
}

enum MHD_Result http_reply_file(struct MHD_Connection *connection, int fd, const char *type,
                                const char *file_name)
{
    off_t size = lseek(fd, 0, SEEK_END);
    struct MHD_Response *response =
        size < 0 ? NULL : MHD_create_response_from_fd64((uint64_t)size, fd);
    if (!response)
        close(fd);
    return http_reply(connection, MHD_HTTP_OK, response, type, file_name);
}

enum MHD_Result http_reply_json(struct MHD_Connection *connection, json_t *value,
                                struct refusal *refusal)
{
    if (!value)
        return http_refuse(connection, refusal);
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : NULL;
    free(text);
    return http_reply(connection, MHD_HTTP_OK, response, HTTP_JSON, NULL);
}

enum MHD_Result http_refuse(struct MHD_Connection *connection, struct refusal *refusal)
{
    if (!refusal->status)
        refusal_from_error(refusal);
    return http_reply_line(connection, refusal->status, refusal->error.message);
}

static int connection_socket(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

enum MHD_Result http_interrupt(struct MHD_Connection *connection, const struct refusal *refusal)
{
    char buffer[2048];
    struct text reply = TEXT_IN(buffer);
    text_format(&reply, "HTTP/1.1 %u %s\r\n", refusal->status,
                MHD_get_reason_phrase_for(refusal->status));
    for (size_t i = 0; i < COUNT(status_headers); i++)
        if (status_headers[i].status == refusal->status)
            text_format(&reply, "%s: %s\r\n", status_headers[i].name, status_headers[i].value);
    text_format(&reply,
                "Connection: close\r\nX-Content-Type-Options: nosniff\r\n"
                "Content-Type: " HTTP_TEXT "\r\nContent-Length: %zu\r\n\r\n%s\n",
                strlen(refusal->error.message) + 1, refusal->error.message);
    /* If this fails the client has gone, and closing is all that is left to do. */
    (void)send(connection_socket(connection), reply.bytes, reply.length, MSG_NOSIGNAL);
    return MHD_NO;
}

void http_linger(struct MHD_Connection *connection)
{
    char discarded[32 * KIB];
    struct pollfd client = {connection_socket(connection), POLLIN};
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + LINGER_MILLISECONDS * MILLISECOND;
    while (clock_read(CLOCK_MONOTONIC) < deadline &&
           poll(&client, 1, LINGER_QUIET_MILLISECONDS) > 0 &&
           recv(client.fd, discarded, sizeof discarded, MSG_DONTWAIT) > 0)
        continue;
}
