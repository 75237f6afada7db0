#include "symbolizer/view/pen.h"

#include "base/text.h"
#include "base/utf8.h"
#include "symbolizer/printable.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

bool pen_colour_suits(int fd)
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

void pen_put(struct pen *pen, enum pen_style style, const char *text)
{
    static const char codes[][8] = {[PEN_STRONG] = "\033[1m",
                                    [PEN_DIM] = "\033[2m",
                                    [PEN_ALARM] = "\033[1;31m",
                                    [PEN_DOUBT] = "\033[33m",
                                    [PEN_PATH] = "\033[36m"};
    bool styled = pen->colour && style != PEN_PLAIN && text[0];
    if (styled)
        fputs(codes[style], pen->out);
    put_printable(pen->out, text);
    if (styled)
        fputs("\033[0m", pen->out);
}

__attribute__((format(printf, 3, 0))) static void
write_formatted(struct pen *pen, enum pen_style style, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        pen->exhausted = true;
        return;
    }
    pen_put(pen, style, text);
    free(text);
}

void pen_write(struct pen *pen, enum pen_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(pen, style, format, arguments);
    va_end(arguments);
}

void pen_line(struct pen *pen, enum pen_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(pen, style, format, arguments);
    va_end(arguments);
    pen_end_line(pen);
}

void pen_end_line(struct pen *pen)
{
    fputc('\n', pen->out);
}

size_t pen_width(const char *text)
{
    size_t width = printable_ascii_length(text);
    text += width;
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        int columns = wcwidth((wchar_t)utf8_decode(text, left, &size));
        width += columns < 0 ? 1 : (size_t)columns;
    }
    return width;
}

void pen_column(struct pen *pen, enum pen_style style, const char *text, size_t width)
{
    pen_put(pen, style, text);
    for (size_t used = pen_width(text); used < width; used++)
        putc_unlocked(' ', pen->out);
}

bool pen_finish(struct pen *pen, struct faultline_error *error)
{
    if (fflush(pen->out) != 0 || ferror(pen->out))
        return error_from_errno(error, "cannot write the output");
    return !pen->exhausted || error_out_of_memory(error);
}
