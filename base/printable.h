/* Strings in an arena that are safe to show: see text_append_printable(). */
#ifndef FAULTLINE_BASE_PRINTABLE_H
#define FAULTLINE_BASE_PRINTABLE_H

#include "base/arena.h"

#include <stdarg.h>

/* How much of a string's start needs no closer look. */
size_t printable_ascii_length(const char *string);

/* When memory runs out these return "", and arena->exhausted says so. */

/* NULL stays NULL. */
const char *printable_copy(struct arena *arena, const char *string);

/* Formats are those of text_format(). The result is cut at PRINTABLE_FORMAT_LIMIT bytes. */
enum { PRINTABLE_FORMAT_LIMIT = 4096 };
__attribute__((format(printf, 2, 3))) const char *printable_format(struct arena *arena,
                                                                   const char *format, ...);
__attribute__((format(printf, 2, 0))) const char *
printable_vformat(struct arena *arena, const char *format, va_list arguments);

#endif
