/* The collector's log, for errors that have no caller to return to. */
#ifndef FAULTLINE_COLLECTOR_LOG_H
#define FAULTLINE_COLLECTOR_LOG_H

#include "base/error.h"

#include <stdio.h>

static inline void log_error(const struct faultline_error *error)
{
    fprintf(stderr, "faultline serve: %s\n", error->message);
}

#endif
