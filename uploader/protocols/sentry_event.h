/* A report as a Sentry event. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_SENTRY_EVENT_H
#define FAULTLINE_UPLOADER_PROTOCOLS_SENTRY_EVENT_H

#include "report/report.h"

/* Returns JSON for free(), or NULL if memory runs out. With `with_stacks` it has the frames'
 * addresses and the modules, which Sentry symbolizes. It stays within Sentry's 1 MB for an event
 * by leaving to the minidump what is past the limits in docs/uploading.md. */
char *sentry_event_write(const struct report *report, bool with_stacks);

#endif
