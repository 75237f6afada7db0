/* The collector's log, on stderr. */
#ifndef FAULTLINE_COLLECTOR_LOG_H
#define FAULTLINE_COLLECTOR_LOG_H

#include "base/error.h"

/* Writes one line. Formats are those of text_format(), and control characters are escaped. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* For an error that has no caller to return to. */
void log_error(const struct faultline_error *error);

#endif
