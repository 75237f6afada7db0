/* Working through a store's reports, beside any number of other uploaders. */
#ifndef FAULTLINE_UPLOADER_QUEUE_QUEUE_H
#define FAULTLINE_UPLOADER_QUEUE_QUEUE_H

#include "uploader/queue/session.h"

/* Fails unless every report that the session is about was delivered. */
bool queue_run(struct session *session, struct faultline_error *error);

#endif
