#include "base/printable.h"

#include "base/text.h"

#include <string.h>

size_t printable_ascii_length(const char *string)
{
    size_t length = 0;
    while (string[length] >= ' ' && string[length] <= '~')
        length++;
    return length;
}

const char *printable_copy(struct arena *arena, const char *string)
{
    if (!string)
        return NULL;
    size_t length = strlen(string);
    bool plain = printable_ascii_length(string) == length;
    size_t capacity = length * (plain ? 1 : TEXT_PRINTABLE_GROWTH) + 1;
    char *copy = arena_allocate(arena, capacity, 1);
    if (!copy)
        return "";
    if (plain)
        return memcpy(copy, string, capacity);
    struct text text = text_begin(copy, capacity);
    text_append_printable(&text, string, length);
    return copy;
}

const char *printable_vformat(struct arena *arena, const char *format, va_list arguments)
{
    char buffer[PRINTABLE_FORMAT_LIMIT];
    struct text text = TEXT_IN(buffer);
    text_vformat(&text, format, arguments);
    return printable_copy(arena, buffer);
}

const char *printable_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *result = printable_vformat(arena, format, arguments);
    va_end(arguments);
    return result;
}
