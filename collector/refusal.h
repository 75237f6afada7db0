/* An HTTP error status with its one-line message. */
#ifndef FAULTLINE_COLLECTOR_REFUSAL_H
#define FAULTLINE_COLLECTOR_REFUSAL_H

#include "base/error.h"

#include <microhttpd.h>

/* Why a request is not served. A status of 0 means that nothing has gone wrong. */
struct refusal {
    unsigned status;
    struct faultline_error error;
};

/* Returns false, like error_set(). */
#define REFUSE(refusal, http_status, ...)                                                          \
    ((refusal)->status = (http_status),                                                            \
     error_set(&(refusal)->error, FAULTLINE_ERROR_ARGUMENT, __VA_ARGS__))

/* For a refusal whose error a call has just filled in: chooses the status, and returns false. The
 * server's own failures are logged, and the client learns none of their details. */
bool refusal_from_error(struct refusal *refusal);
bool refusal_out_of_memory(struct refusal *refusal);

#endif
