/* Slow work on a whole index, for the indexer's thread. Queries and uploads go on meanwhile. */
#ifndef FAULTLINE_COLLECTOR_INDEX_UPKEEP_H
#define FAULTLINE_COLLECTOR_INDEX_UPKEEP_H

#include "collector/index/index.h"

/* Commits, and leaves nothing of removed reports in the databases or their logs. */
bool upkeep_purge(struct index *index, struct faultline_error *error);

/* Frees the memory of removed reports, if they are many. It changes the reports' numbers. */
bool upkeep_compact(struct index *index, struct faultline_error *error);

#endif
