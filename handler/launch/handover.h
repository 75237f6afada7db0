#ifndef FAULTLINE_HANDLER_LAUNCH_HANDOVER_H
#define FAULTLINE_HANDLER_LAUNCH_HANDOVER_H

#include "handler/api/settings.h"

/* Starts the upload of this program's pending reports, if it has a URL and any. */
void handover_upload_pending(const struct settings *settings);

#endif
