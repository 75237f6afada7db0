#ifndef FAULTLINE_HANDLER_CAPTURE_PLAIN_TRACE_H
#define FAULTLINE_HANDLER_CAPTURE_PLAIN_TRACE_H

#include "handler/capture/capture.h"

/* Prints one line on stderr, if the capture may, with control characters escaped.
 * Async-signal-safe. */
__attribute__((format(printf, 2, 3))) void plain_trace_line(const struct capture *capture,
                                                            const char *format, ...);

#endif
