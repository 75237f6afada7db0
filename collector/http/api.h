/* All that lies below /api/: lists, reports and downloads. docs/collector.md describes it. */
#ifndef FAULTLINE_COLLECTOR_HTTP_API_H
#define FAULTLINE_COLLECTOR_HTTP_API_H

#include "collector/analyzer/analyzer.h"
#include "collector/intake/inbox.h"

#include <semaphore.h>

#define API_PREFIX "/api/"
enum { API_ANALYZER_LIMIT = 2 };

struct api {
    struct inbox *inbox;
    const struct analyzer *analyzer;
    sem_t analyzer_slots; /* starts at API_ANALYZER_LIMIT */
};

/* `path` is what follows the prefix. The reader's access has been checked. */
enum MHD_Result api_serve(struct api *api, struct MHD_Connection *connection, const char *path);

#endif
