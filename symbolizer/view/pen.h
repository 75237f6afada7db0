/* Writing text for people. Whatever goes through a pen comes out printable. */
#ifndef FAULTLINE_SYMBOLIZER_VIEW_PEN_H
#define FAULTLINE_SYMBOLIZER_VIEW_PEN_H

#include "base/error.h"

#include <stdio.h>

struct pen {
    FILE *out;
    bool colour;
    bool exhausted; /* some text was lost for want of memory */
};

enum pen_style { PEN_PLAIN, PEN_STRONG, PEN_DIM, PEN_ALARM, PEN_DOUBT, PEN_PATH };

/* Whether a descriptor is a terminal whose user has not asked for plain text. */
bool pen_colour_suits(int fd);

void pen_put(struct pen *pen, enum pen_style style, const char *text);
/* These take printf formats. The second ends the line; a newline in a format would be escaped. */
__attribute__((format(printf, 3, 4))) void pen_write(struct pen *pen, enum pen_style style,
                                                     const char *format, ...);
__attribute__((format(printf, 3, 4))) void pen_line(struct pen *pen, enum pen_style style,
                                                    const char *format, ...);
void pen_end_line(struct pen *pen);

/* Writes printable text, and then spaces up to `width` columns. */
void pen_column(struct pen *pen, enum pen_style style, const char *text, size_t width);
size_t pen_width(const char *text);

/* Flushes, and fails if anything was lost. */
bool pen_finish(struct pen *pen, struct faultline_error *error);

#endif
