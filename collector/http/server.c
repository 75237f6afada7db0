#include "collector/http/server.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/http/pages.h"
#include "collector/intake/upload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_SECONDS = 30, UPLOAD_SECONDS = 600 };
#define THREAD_STACK_SIZE (512 * KIB)
#define CONNECTION_BUFFER_SIZE (64 * KIB) /* and so the limit on a request's headers */

struct request {
    struct upload *upload; /* NULL for a request that reads */
    struct refusal refusal;
    uint64_t deadline;
};

/* A connection past the limit is marked as it opens, so that those before it are served on. */
static void count_connection(void *context, struct MHD_Connection *connection, void **is_surplus,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)connection;
    struct server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED)
        server->connections -= !*is_surplus;
    else if (server->connections < server->limits->connections)
        server->connections++;
    else
        *is_surplus = server;
}

static bool admit(struct server *server, struct MHD_Connection *connection, const char *method,
                  struct request *request)
{
    struct refusal *refusal = &request->refusal;
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context)
        return REFUSE(refusal, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the collector has reached its limit of %" PRIu64 " connections",
                      server->limits->connections);
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        return true;
    if (strcmp(method, "POST") != 0 && strcmp(method, "PUT") != 0)
        return REFUSE(refusal, MHD_HTTP_METHOD_NOT_ALLOWED, "that method is not allowed");
    if (access_check_uploader(server->access, connection, refusal))
        request->upload = upload_begin(server->inbox, server->limits, connection, refusal);
    request->deadline = clock_read(CLOCK_MONOTONIC) + UPLOAD_SECONDS * SECOND;
    return request->upload != NULL;
}

static bool receive(struct request *request, const char *bytes, size_t size)
{
    if (!request->upload)
        return REFUSE(&request->refusal, MHD_HTTP_BAD_REQUEST, "only POST and PUT take a body");
    if (clock_read(CLOCK_MONOTONIC) > request->deadline)
        return REFUSE(&request->refusal, MHD_HTTP_REQUEST_TIMEOUT,
                      "the upload took longer than the limit of %d s", UPLOAD_SECONDS);
    return upload_receive(request->upload, bytes, size);
}

static enum MHD_Result answer_upload(struct server *server, struct MHD_Connection *connection,
                                     struct request *request)
{
    char id[REPORT_ID_SIZE], line[REPORT_ID_SIZE + 8];
    if (!upload_finish(request->upload, id))
        return http_refuse(connection, &request->refusal);
    indexer_wake(server->indexer);
    text_print(line, sizeof line, "CrashID=%s", id);
    return http_reply_line(connection, MHD_HTTP_OK, line);
}

static enum MHD_Result answer_reader(struct server *server, struct MHD_Connection *connection,
                                     const char *path)
{
    struct refusal refusal;
    const struct page *page = page_find(path);
    if (!(page && page->is_public ? access_check_host : access_check_reader)(server->access,
                                                                             connection, &refusal))
        return http_refuse(connection, &refusal);
    if (page)
        return page_serve(page, connection);
    if (strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0)
        return api_serve(server->api, connection, path + strlen(API_PREFIX));
    return http_reply_line(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}

/* Called once with the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **state)
{
    (void)version;
    struct server *server = context;
    struct request *request = *state;
    if (!request) {
        if (!(*state = request = calloc(1, sizeof *request)))
            return MHD_NO;
        return admit(server, connection, method, request)
                   ? MHD_YES
                   : http_refuse(connection, &request->refusal);
    }
    if (*size > 0) {
        size_t received = *size;
        *size = 0;
        return receive(request, bytes, received) ? MHD_YES
                                                 : http_interrupt(connection, &request->refusal);
    }
    enum MHD_Result result = request->upload ? answer_upload(server, connection, request)
                                             : answer_reader(server, connection, path);
    upload_free(request->upload);
    *request = (struct request){0};
    return result;
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)reason;
    struct request *request = *state;
    if (!request)
        return;
    upload_free(request->upload);
    if (request->refusal.status) /* before the body's end, so the connection is about to close */
        http_linger(connection);
    free(request);
    *state = NULL;
}

/* As many connections again as are served can be told to come back; further ones are closed. */
bool server_start(struct server *server, int listener, struct faultline_error *error)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_CONNECTION_LIMIT, 2 * (intptr_t)server->limits->connections},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BUFFER_SIZE},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_SIZE},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)count_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request},
        {MHD_OPTION_END},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                         0, NULL, NULL, handle, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon || error_from_errno(error, "cannot start the HTTP server");
}

void server_stop(struct server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
}
