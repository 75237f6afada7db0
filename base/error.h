/* Filling in a faultline_error. Async-signal-safe.
 *
 * Every function returns false, so that a failing caller can `return error_set(...)`, and accepts
 * a NULL error. Formats are those of text_format(); control characters come out escaped. */
#ifndef FAULTLINE_BASE_ERROR_H
#define FAULTLINE_BASE_ERROR_H

#include <faultline/error.h>

#include <stdbool.h>

__attribute__((format(printf, 3, 4))) bool
error_set(struct faultline_error *error, enum faultline_status status, const char *format, ...);

/* Appends ": " and the description of errno, and takes the status from errno, which it keeps. */
__attribute__((format(printf, 2, 3))) bool error_from_errno(struct faultline_error *error,
                                                            const char *format, ...);

bool error_out_of_memory(struct faultline_error *error);

#endif
