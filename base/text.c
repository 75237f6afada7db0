#include "base/text.h"

#include "base/utf8.h"

#include <string.h>

static const char digit_names[] = "0123456789abcdef";

struct text text_begin(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.bytes = buffer, .capacity = capacity};
}

void text_append(struct text *text, const char *bytes, size_t length)
{
    size_t room = text->capacity - 1 - text->length;
    if (length > room) {
        length = room;
        text->truncated = true;
    }
    if (length > 0) /* an empty piece may be NULL */
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_append_string(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_append_hex(struct text *text, const void *bytes, size_t length)
{
    for (const uint8_t *byte = bytes; length > 0; byte++, length--)
        text_append(text, (char[]){digit_names[*byte >> 4], digit_names[*byte & 15]}, 2);
}

static bool is_printable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code != UTF8_INVALID && !control && !reorders;
}

void text_append_printable(struct text *text, const char *bytes, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        for (size = 0; at + size < length && bytes[at + size] >= ' ' && bytes[at + size] <= '~';)
            size++;
        text_append(text, bytes + at, size);
        if (size > 0)
            continue;
        bool printable = is_printable(utf8_decode(bytes + at, length - at, &size));
        if (text->length + size * (printable ? 1 : TEXT_PRINTABLE_GROWTH) >= text->capacity) {
            text->truncated = true; /* never half a character */
            return;
        }
        if (printable)
            text_append(text, bytes + at, size);
        for (size_t i = 0; !printable && i < size; i++)
            text_format(text, "\\x%02x", (uint8_t)bytes[at + i]);
    }
}

struct conversion {
    bool left_aligned;
    char padding;
    uint64_t width;
    size_t max_length;
    unsigned longs;
};

static void append_padded(struct text *text, const struct conversion *conversion, const char *bytes,
                          size_t length)
{
    if (conversion->left_aligned)
        text_append(text, bytes, length);
    for (size_t i = length; i < conversion->width; i++)
        text_append(text, &conversion->padding, 1);
    if (!conversion->left_aligned)
        text_append(text, bytes, length);
}

static void append_number(struct text *text, struct conversion conversion,
                          unsigned long long magnitude, unsigned base, bool negative)
{
    char digits[24];
    size_t first = sizeof digits;
    do
        digits[--first] = digit_names[magnitude % base];
    while ((magnitude /= base) != 0);
    if (negative && conversion.padding == '0') {
        text_append(text, "-", 1);
        conversion.width -= conversion.width > 0;
    } else if (negative) {
        digits[--first] = '-';
    }
    append_padded(text, &conversion, digits + first, sizeof digits - first);
}

static const char *parse_conversion(const char *at, struct conversion *conversion,
                                    va_list *arguments)
{
    *conversion = (struct conversion){.padding = ' ', .max_length = SIZE_MAX};
    conversion->left_aligned = *at == '-';
    at += conversion->left_aligned;
    if (*at == '0')
        conversion->padding = '0';
    text_parse_number(&at, at + strlen(at), 10, &conversion->width);
    if (at[0] == '.' && at[1] == '*') {
        conversion->max_length = (size_t)va_arg(*arguments, int);
        at += 2;
    }
    for (; *at == 'l' || *at == 'z'; at++)
        conversion->longs++;
    return at;
}

static void append_conversion(struct text *text, char type, const struct conversion *conversion,
                              va_list *arguments)
{
    if (type == 's') {
        const char *string = va_arg(*arguments, const char *);
        append_padded(text, conversion, string, strnlen(string, conversion->max_length));
    } else if (type == 'c') {
        append_padded(text, conversion, &(char){(char)va_arg(*arguments, int)}, 1);
    } else if (type == 'd') {
        long long value = conversion->longs == 0   ? va_arg(*arguments, int)
                          : conversion->longs == 1 ? va_arg(*arguments, long)
                                                   : va_arg(*arguments, long long);
        unsigned long long bits = (unsigned long long)value;
        append_number(text, *conversion, value < 0 ? -bits : bits, 10, value < 0);
    } else if (type == 'u' || type == 'x') {
        unsigned long long value = conversion->longs == 0 ? va_arg(*arguments, unsigned)
                                   : conversion->longs == 1
                                       ? va_arg(*arguments, unsigned long)
                                       : va_arg(*arguments, unsigned long long);
        append_number(text, *conversion, value, type == 'u' ? 10 : 16, false);
    } else {
        text_append(text, &type, 1);
    }
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
    va_list remaining;
    va_copy(remaining, arguments);
    for (const char *percent; (percent = strchr(format, '%')) != NULL; format++) {
        text_append(text, format, (size_t)(percent - format));
        struct conversion conversion;
        format = parse_conversion(percent + 1, &conversion, &remaining);
        append_conversion(text, *format, &conversion, &remaining);
    }
    text_append_string(text, format);
    va_end(remaining);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

bool text_print(char *buffer, size_t capacity, const char *format, ...)
{
    struct text text = text_begin(buffer, capacity);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return !text.truncated;
}

static unsigned digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

bool text_parse_number(const char **cursor, const char *end, unsigned base, uint64_t *value)
{
    const char *at = *cursor;
    uint64_t number = 0;
    for (unsigned digit; at < end && (digit = digit_value(*at)) < base; at++) {
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    if (at == *cursor)
        return false;
    *cursor = at;
    *value = number;
    return true;
}

bool text_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int text_folder_length(const char *path)
{
    return (int)(text_base_name(path) - path);
}

uint64_t text_hash(uint64_t hash, const void *bytes, size_t length)
{
    for (const uint8_t *byte = bytes; length > 0; byte++, length--)
        hash = (hash ^ *byte) * UINT64_C(0x100000001b3);
    return hash;
}
