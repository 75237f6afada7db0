/* What `rm` and `prune` owe to a collector's store. */
#ifndef FAULTLINE_CLI_COMMON_COLLECTOR_INDEX_H
#define FAULTLINE_CLI_COMMON_COLLECTOR_INDEX_H

#include "base/error.h"

/* If the store has a collector's index, returns once that holds nothing of the removed reports. */
bool collector_index_update(const char *root, struct faultline_error *error);

#endif
