/* What a dry run says of a request. */
#ifndef FAULTLINE_UPLOADER_QUEUE_PREVIEW_H
#define FAULTLINE_UPLOADER_QUEUE_PREVIEW_H

#include "uploader/queue/session.h"

/* Builds the request that an upload would send, and returns lines that describe it, for free(), or
 * NULL on failure. If the session has a save_directory, the body is also written there. */
char *preview_request(const struct session *session, const struct outgoing_report *outgoing,
                      struct faultline_error *error);

#endif
