/* What the handler of a route is given. */
#ifndef FAULTLINE_COLLECTOR_HTTP_REQUEST_H
#define FAULTLINE_COLLECTOR_HTTP_REQUEST_H

#include "collector/headers.h"
#include "collector/http/access.h"
#include "collector/http/reply.h"
#include "collector/index/indexer.h"
#include "collector/intake/inbox.h"

#include <semaphore.h>

enum { READER_ANALYZER_LIMIT = 2, INDEXING_LIMIT = 2 }; /* processes at one time */

/* The parts of the collector that handlers use. */
struct services {
    const struct collector_options *options;
    const struct access *access;
    struct inbox *inbox;
    struct index *index;
    struct indexer *indexer;
    const struct analyzer *analyzer;
    sem_t analyzer_slots; /* starts at READER_ANALYZER_LIMIT */
    sem_t indexing_slots; /* starts at INDEXING_LIMIT */
};

enum { REQUEST_WILDCARD_LIMIT = 2 };

struct request {
    struct services *services;
    struct MHD_Connection *connection;
    char wildcards[REQUEST_WILDCARD_LIMIT][NAME_MAX + 1]; /* what each * of the route matched */
    void *body;                                           /* made by the route's body_reader */
    struct refusal refusal;
};

/* Queues the reply, once the whole request has arrived. */
typedef enum MHD_Result request_handler(struct request *request);

/* Takes a request's body piece by piece. A failure fills in request->refusal. */
struct body_reader {
    void *(*begin)(struct request *request); /* returns request->body, or NULL */
    bool (*receive)(void *body, const char *bytes, size_t size);
    void (*release)(void *body);
    unsigned seconds; /* that the whole body may take */
};

#endif
