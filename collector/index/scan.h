/* Noticing the reports that other programs add to the store or remove from it. */
#ifndef FAULTLINE_COLLECTOR_INDEX_SCAN_H
#define FAULTLINE_COLLECTOR_INDEX_SCAN_H

#include "collector/index/index.h"

bool index_scan(struct index *index, struct faultline_error *error);

#endif
