/* Writing text for people. Whatever goes through a printer comes out printable. */
#ifndef FAULTLINE_RENDER_PRINTER_H
#define FAULTLINE_RENDER_PRINTER_H

#include "base/error.h"

#include <stdio.h>

struct printer {
    FILE *out;
    bool colour;
    bool exhausted; /* memory ran out, and some text was lost */
};

enum printer_style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_ERROR, STYLE_WARNING, STYLE_PATH };

/* Whether a descriptor is a terminal whose user has not asked for plain text. */
bool printer_should_colour(int fd);

void printer_put(struct printer *printer, enum printer_style style, const char *text);
/* These take printf formats. The second ends the line; a newline in a format would be escaped. */
__attribute__((format(printf, 3, 4))) void
printer_write(struct printer *printer, enum printer_style style, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
printer_line(struct printer *printer, enum printer_style style, const char *format, ...);
void printer_end_line(struct printer *printer);
/* A blank line and a title. */
void printer_heading(struct printer *printer, const char *title);

/* Writes printable text, and then spaces up to `width` columns. */
void printer_column(struct printer *printer, enum printer_style style, const char *text,
                    size_t width);
size_t printer_width(const char *text);

/* Flushes, and fails if anything was lost. */
bool printer_finish(struct printer *printer, struct faultline_error *error);

#endif
