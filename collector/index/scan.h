/* Noticing the reports that other programs add to the store or remove from it. */
#ifndef FAULTLINE_COLLECTOR_INDEX_SCAN_H
#define FAULTLINE_COLLECTOR_INDEX_SCAN_H

#include "collector/index/index.h"

/* If a report has gone, or with `purge`, it ends with upkeep_purge(). No other thread may use the
 * index during its first scan. */
bool index_scan(struct index *index, bool purge, struct faultline_error *error);

#endif
