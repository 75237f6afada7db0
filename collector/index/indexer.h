/* The thread that has reports analyzed, and notices changes to the store and the symbols. */
#ifndef FAULTLINE_COLLECTOR_INDEX_INDEXER_H
#define FAULTLINE_COLLECTOR_INDEX_INDEXER_H

#include "collector/analyzer/analyzer.h"
#include "collector/index/index.h"

struct indexer {
    struct index *index;
    const struct analyzer *analyzer; /* its stop_fd ends the thread */
    int wake_fd;
    pthread_t thread;
};

/* A fingerprint of all that decides a report's group, apart from uploaded symbols. */
int64_t indexer_inputs(const struct collector_options *options);

/* Set the first two members before. */
bool indexer_start(struct indexer *indexer, struct faultline_error *error);

/* Says that a report is waiting. */
void indexer_wake(struct indexer *indexer);

void indexer_join(struct indexer *indexer);

#endif
