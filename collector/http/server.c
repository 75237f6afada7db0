#include "collector/http/server.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/http/routes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { IDLE_SECONDS = 30, SPARE_CONNECTIONS = 256 };
#define THREAD_STACK_SIZE (512 * KIB)
#define CONNECTION_BUFFER_SIZE (64 * KIB) /* and so the limit on a request's headers */

/* One request, from its headers to its reply. */
struct exchange {
    struct request request;
    const struct route *route;
    uint64_t started;
};

/* A connection past the limit is marked as it opens, so that those before it are served on. */
static void count_connection(void *context, struct MHD_Connection *connection, void **is_surplus,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)connection;
    struct server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED)
        server->connections -= !*is_surplus;
    else if (server->connections < server->services->options->limits.connections)
        server->connections++;
    else
        *is_surplus = server;
}

/* Only uploads of reports are refused on a surplus connection, so slow ones lock out no reader. */
static bool check_connection(struct request *request, const struct route *route)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    return !info->socket_context || route->role != ROLE_UPLOADER ||
           REFUSE(&request->refusal, MHD_HTTP_SERVICE_UNAVAILABLE,
                  "the collector has reached its limit of %" PRIu64 " connections",
                  request->services->options->limits.connections);
}

static bool begin(struct exchange *exchange, const char *method, const char *path)
{
    struct request *request = &exchange->request;
    const struct route *route = exchange->route = route_find(request, method, path);
    if (!route || !check_connection(request, route) ||
        !access_check(request->services->access, route->role, request->connection,
                      &request->refusal) ||
        !route_check_parameters(route, request))
        return false;
    exchange->started = clock_read(CLOCK_MONOTONIC);
    return !route->body || (request->body = route->body->begin(request));
}

static bool receive(struct exchange *exchange, const char *bytes, size_t size)
{
    struct request *request = &exchange->request;
    if (!request->body)
        return REFUSE(&request->refusal, MHD_HTTP_BAD_REQUEST, "this request takes no body");
    unsigned seconds = exchange->route->body->seconds;
    if (clock_read(CLOCK_MONOTONIC) - exchange->started > seconds * SECOND)
        return REFUSE(&request->refusal, MHD_HTTP_REQUEST_TIMEOUT,
                      "the upload took longer than the limit of %u s", seconds);
    return exchange->route->body->receive(request->body, bytes, size);
}

static void release_body(struct exchange *exchange)
{
    if (exchange->request.body)
        exchange->route->body->release(exchange->request.body);
    exchange->request.body = NULL;
}

/* Called once with the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **state)
{
    (void)version;
    struct server *server = context;
    struct exchange *exchange = *state;
    if (!exchange) {
        if (!(*state = exchange = malloc(sizeof *exchange)))
            return MHD_NO;
        *exchange = (struct exchange){{server->services, connection}};
        return begin(exchange, method, path) ? MHD_YES
                                             : http_refuse(connection, &exchange->request.refusal);
    }
    if (*size > 0) {
        size_t received = *size;
        *size = 0;
        return receive(exchange, bytes, received)
                   ? MHD_YES
                   : http_interrupt(connection, &exchange->request.refusal);
    }
    enum MHD_Result result = exchange->route->handle(&exchange->request);
    release_body(exchange);
    exchange->request.refusal.status = 0;
    return result;
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)reason;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    release_body(exchange);
    if (exchange->request.refusal.status) /* before the body's end, so the connection will close */
        http_linger(connection);
    free(exchange);
    *state = NULL;
}

/* Past the surplus connections, a new one is closed at once. */
bool server_start(struct server *server, int listener, struct faultline_error *error)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_CONNECTION_LIMIT,
         2 * (intptr_t)server->services->options->limits.connections + SPARE_CONNECTIONS},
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
