#ifndef FAULTLINE_HANDLER_API_LIVE_REPORT_H
#define FAULTLINE_HANDLER_API_LIVE_REPORT_H

#include "handler/capture/live_capture.h"

/* Stores a report of a process that goes on running. `id` may be NULL. */
bool live_report_make(const struct live_request *request, char id[REPORT_ID_SIZE],
                      struct faultline_error *error);

#endif
