/* The HTTP server: a thread for each connection, and the way of each request. */
#ifndef FAULTLINE_COLLECTOR_HTTP_SERVER_H
#define FAULTLINE_COLLECTOR_HTTP_SERVER_H

#include "collector/http/access.h"
#include "collector/http/api.h"
#include "collector/index/indexer.h"

/* Set the first five, and zero the rest. */
struct server {
    const struct collector_limits *limits;
    const struct access *access;
    struct inbox *inbox;
    struct indexer *indexer;
    struct api *api;

    struct MHD_Daemon *daemon;
    _Atomic uint64_t connections;
};

/* If it starts, it takes the listening socket. */
bool server_start(struct server *server, int listener, struct faultline_error *error);

/* Waits for the requests in hand. Accepts a server that has not started. */
void server_stop(struct server *server);

#endif
