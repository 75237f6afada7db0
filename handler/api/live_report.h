#ifndef FAULTLINE_HANDLER_API_LIVE_REPORT_H
#define FAULTLINE_HANDLER_API_LIVE_REPORT_H

#include "handler/capture/capture.h"

struct live_request {
    enum report_kind kind;
    const char *reason;
    enum parking parking;
    pid_t subject_tid;
    struct registers registers; /* of a caller that is still on the stack */
};

/* Stores a report of a process that goes on running. `id` may be NULL. */
bool live_report_make(const struct live_request *request, char id[REPORT_ID_SIZE],
                      struct faultline_error *error);

#endif
