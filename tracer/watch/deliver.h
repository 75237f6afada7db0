/* Storing, printing and uploading the report of a death, with the helpers that the handler uses. */
#ifndef FAULTLINE_TRACER_WATCH_DELIVER_H
#define FAULTLINE_TRACER_WATCH_DELIVER_H

#include "tracer/snapshot/snapshot.h"
#include "tracer/watch/settings.h"

/* Returns when the process may go. The helpers may still be at work then. */
void deliver_report(const struct snapshot *snapshot, const struct watch_settings *settings);

#endif
