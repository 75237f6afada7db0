/* Making a store's index forget the reports that another command has removed. */
#ifndef FAULTLINE_COLLECTOR_UPDATE_INDEX_H
#define FAULTLINE_COLLECTOR_UPDATE_INDEX_H

#include "base/error.h"

/* Does the work itself, or has the running collector do it and waits for that. */
bool update_index(const char *root, struct faultline_error *error);

#endif
