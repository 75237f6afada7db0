#include "symbolizer/view/encode.h"

#include "base/text.h"
#include "base/utf8.h"
#include "symbolizer/printable.h"
#include "symbolizer/view/times.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Only ASCII leaves, so that no text from a crash can steer a terminal. */
enum { DUMP_FLAGS = JSON_ENSURE_ASCII | JSON_ENCODE_ANY };

/* DEL is the one control character that JSON writes as it is. */
static void append_valid(struct text *valid, const char *text, size_t left)
{
    for (size_t size; left > 0; text += size, left -= size) {
        uint32_t code = utf8_decode(text, left, &size);
        if (code == UTF8_INVALID || code == 0x7f)
            text_append_printable(valid, text, size);
        else
            text_append(valid, text, size);
    }
}

json_t *encode_text(const char *text)
{
    if (!text)
        return json_null();
    size_t length = strlen(text), capacity = length * TEXT_PRINTABLE_GROWTH + 1;
    if (printable_ascii_length(text) == length)
        return json_stringn_nocheck(text, length);
    char *buffer = malloc(capacity);
    if (!buffer)
        return NULL;
    struct text valid = text_begin(buffer, capacity);
    append_valid(&valid, text, length);
    json_t *value = json_stringn(buffer, valid.length);
    free(buffer);
    return value;
}

json_t *encode_optional_text(const char *text)
{
    return encode_text(text && text[0] ? text : NULL);
}

json_t *encode_address(uint64_t address)
{
    char text[24];
    text_print(text, sizeof text, "0x%" PRIx64, address);
    return json_string_nocheck(text);
}

json_t *encode_time(uint64_t time)
{
    return time ? json_string_nocheck(times_format_date(time).text) : json_null();
}

json_t *encode_optional_number(uint64_t number)
{
    return number ? json_integer((json_int_t)number) : json_null();
}

json_t *encode_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *encode_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

void encode_write(struct pen *pen, json_t *value)
{
    if (json_dumpf(value, pen->out, DUMP_FLAGS | JSON_INDENT(2)) == 0)
        pen_end_line(pen);
    else
        pen->exhausted = true;
    json_decref(value);
}

const char *encode_to_string(struct arena *arena, const json_t *value)
{
    char small[1024];
    size_t size = json_dumpb(value, small, sizeof small, DUMP_FLAGS);
    char *text = size > 0 ? arena_allocate(arena, size + 1, 1) : NULL;
    if (text && size <= sizeof small)
        return memcpy(text, small, size);
    if (text && json_dumpb(value, text, size, DUMP_FLAGS) == size)
        return text;
    arena->exhausted = true;
    return NULL;
}
