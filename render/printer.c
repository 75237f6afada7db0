#include "render/printer.h"

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

bool printer_should_colour(int fd)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fd) && !(no_colour && no_colour[0]) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static void put_printable(FILE *out, const char *text)
{
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = printable_ascii_length(text);
        if (size > 0) {
            fwrite_unlocked(text, 1, size, out);
            continue;
        }
        char buffer[4 * TEXT_PRINTABLE_GROWTH + 1];
        struct text character = TEXT_IN(buffer);
        utf8_decode(text, left, &size);
        text_append_printable(&character, text, size);
        fputs(buffer, out);
    }
}

void printer_put(struct printer *printer, enum printer_style style, const char *text)
{
    static const char codes[][8] = {[STYLE_BOLD] = "\033[1m",
                                    [STYLE_DIM] = "\033[2m",
                                    [STYLE_ERROR] = "\033[1;31m",
                                    [STYLE_WARNING] = "\033[33m",
                                    [STYLE_PATH] = "\033[36m"};
    bool styled = printer->colour && style != STYLE_PLAIN && text[0];
    if (styled)
        fputs(codes[style], printer->out);
    put_printable(printer->out, text);
    if (styled)
        fputs("\033[0m", printer->out);
}

__attribute__((format(printf, 3, 0))) static void write_formatted(struct printer *printer,
                                                                  enum printer_style style,
                                                                  const char *format,
                                                                  va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        printer->exhausted = true;
        return;
    }
    printer_put(printer, style, text);
    free(text);
}

void printer_write(struct printer *printer, enum printer_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(printer, style, format, arguments);
    va_end(arguments);
}

void printer_line(struct printer *printer, enum printer_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(printer, style, format, arguments);
    va_end(arguments);
    printer_end_line(printer);
}

void printer_end_line(struct printer *printer)
{
    fputc('\n', printer->out);
}

void printer_heading(struct printer *printer, const char *title)
{
    printer_end_line(printer);
    printer_line(printer, STYLE_BOLD, "%s", title);
}

size_t printer_width(const char *text)
{
    size_t width = printable_ascii_length(text);
    text += width;
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        int columns = wcwidth((wchar_t)utf8_decode(text, left, &size));
        width += columns < 0 ? 1 : (size_t)columns;
    }
    return width;
}

void printer_column(struct printer *printer, enum printer_style style, const char *text,
                    size_t width)
{
    printer_put(printer, style, text);
    for (size_t used = printer_width(text); used < width; used++)
        putc_unlocked(' ', printer->out);
}

bool printer_finish(struct printer *printer, struct faultline_error *error)
{
    if (fflush(printer->out) != 0 || ferror(printer->out))
        return error_from_errno(error, "cannot write the output");
    return !printer->exhausted || error_out_of_memory(error);
}
