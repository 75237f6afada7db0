/* Handing a report to the programs that may allocate: the reporter and the uploader.
 * Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_HANDOVER_H
#define FAULTLINE_HANDLER_LAUNCH_HANDOVER_H

#include "handler/api/settings.h"

struct handover {
    const struct settings *settings;
    const struct report *report;
    int dump_fd;           /* -1 if nothing was written */
    const char *dump_path; /* NULL if it is in no store */
    bool is_dying;
    bool may_print; /* the trace, and why a helper cannot start */
};

/* Has the reporter symbolize the report. Returns whether it printed the trace. */
bool handover_run_reporter(const struct handover *handover);

/* Starts the upload of the folder's reports, if there is a URL. `folder` may be NULL. */
void handover_start_upload(const struct handover *handover, const char *folder);

/* For start-up: the same for this program's pending reports, if it has any. */
void handover_upload_pending(const struct settings *settings);

#endif
