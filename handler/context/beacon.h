/* Telling a tracer about the handler. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CONTEXT_BEACON_H
#define FAULTLINE_HANDLER_CONTEXT_BEACON_H

#include "handler/api/settings.h"

#include <signal.h>

void beacon_publish(const struct settings *settings);

/* After this a tracer leaves the crash to the handler. */
void beacon_note_report(uint32_t pid, bool is_fatal);

/* For the signal that is to end the process. Marks it if the handler has reported the crash. */
void beacon_mark_signal(siginfo_t *info);

#endif
