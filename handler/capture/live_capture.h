/* A report of this process while it goes on running. */
#ifndef FAULTLINE_HANDLER_CAPTURE_LIVE_CAPTURE_H
#define FAULTLINE_HANDLER_CAPTURE_LIVE_CAPTURE_H

#include "handler/api/settings.h"
#include "handler/threads/threads.h"

struct live_request {
    enum report_kind kind;
    const char *reason;
    struct thread_request threads;
};

/* Stores the report and starts its upload. Call it with the crash lock held. `id` and `error` may
 * be NULL. */
bool live_capture(const struct settings *settings, const struct live_request *request,
                  char id[REPORT_ID_SIZE], struct faultline_error *error);

#endif
