/* Starting the uploader, and waiting for it where it would die with us. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_UPLOAD_H
#define FAULTLINE_HANDLER_LAUNCH_UPLOAD_H

#include "handler/launch/helpers.h"

/* Starts the upload of the folder's reports, if there is a URL. `folder` may be NULL. */
void upload_start(const struct helper_job *job, const char *folder);

/* For start-up: the same for this program's pending reports, if it has any. */
void upload_start_pending(const struct settings *settings);

#endif
