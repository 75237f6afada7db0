#include "collector/log.h"

#include "base/printable.h"

#include <stdio.h>

void log_line(const char *format, ...)
{
    struct arena arena = {.supplier = &arena_heap};
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "faultline serve: %s\n", printable_vformat(&arena, format, arguments));
    va_end(arguments);
    arena_release(&arena);
}

void log_error(const struct faultline_error *error)
{
    log_line("%s", error->message);
}
