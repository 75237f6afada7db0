/* The HTTP server: one thread for each connection, which passes requests to their routes. */
#ifndef FAULTLINE_COLLECTOR_HTTP_SERVER_H
#define FAULTLINE_COLLECTOR_HTTP_SERVER_H

#include "collector/http/request.h"

/* Set `services`, and zero the rest. */
struct server {
    struct services *services;
    struct MHD_Daemon *daemon;
    _Atomic uint64_t connections;
};

/* If it starts, it takes the listening socket. */
bool server_start(struct server *server, int listener, struct faultline_error *error);

/* Waits for the requests in progress. Accepts a server that has not started. */
void server_stop(struct server *server);

#endif
