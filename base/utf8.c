#include "base/utf8.h"

static size_t encoded_size(uint32_t code)
{
    return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

uint32_t utf8_decode(const char *bytes, size_t length, size_t *size)
{
    uint8_t lead = (uint8_t)bytes[0];
    *size = 1;
    if (lead < 0x80)
        return lead;
    size_t needed = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || needed > length)
        return UTF8_INVALID;
    uint32_t code = lead & (0x7fU >> needed);
    for (size_t i = 1; i < needed; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        code = code << 6 | (uint32_t)(bytes[i] & 0x3f);
    }
    if (encoded_size(code) != needed || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return UTF8_INVALID;
    *size = needed;
    return code;
}

size_t utf8_encode(uint32_t code, char bytes[4])
{
    size_t size = encoded_size(code);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(size == 1 ? code : (0xf00U >> size) | code);
    return size;
}

uint32_t utf16_combine(uint32_t unit, uint32_t next)
{
    return (unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00
               ? 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff))
               : unit;
}
