#include "render/json/encode.h"

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "render/times.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The output is ASCII, so that text from a crash cannot control a terminal. */
enum { DUMP_FLAGS = JSON_ENSURE_ASCII | JSON_ENCODE_ANY, INDENT = 2 };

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

struct nested_output {
    FILE *out;
    unsigned depth;
};

static void begin_line(FILE *out, unsigned depth)
{
    putc_unlocked('\n', out);
    for (unsigned i = 0; i < depth * INDENT; i++)
        putc_unlocked(' ', out);
}

/* Jansson hands over a few bytes at a time, and escapes any newline that is not layout. */
static int write_nested(const char *bytes, size_t size, void *context)
{
    const struct nested_output output = *(const struct nested_output *)context;
    for (const char *end = bytes + size; bytes < end; bytes++) {
        if (*bytes == '\n')
            begin_line(output.out, output.depth);
        else
            putc_unlocked(*bytes, output.out);
    }
    return 0;
}

static void write_value(struct printer *printer, const json_t *value, unsigned depth)
{
    printer->exhausted |=
        json_dump_callback(value, write_nested, &(struct nested_output){printer->out, depth},
                           DUMP_FLAGS | JSON_INDENT(INDENT)) != 0;
}

void encode_write(struct printer *printer, json_t *value)
{
    write_value(printer, value, 0);
    printer_end_line(printer);
    json_decref(value);
}

static void write_key(struct encode_stream *stream, const char *key)
{
    fputc(stream->has_members ? ',' : '{', stream->printer->out);
    begin_line(stream->printer->out, 1);
    fprintf(stream->printer->out, "\"%s\": ", key);
    stream->has_members = true;
}

void encode_stream_members(struct encode_stream *stream, json_t *object)
{
    stream->printer->exhausted |= !object;
    for (void *member = json_object_iter(object); member && !stream->printer->exhausted;
         member = json_object_iter_next(object, member)) {
        write_key(stream, json_object_iter_key(member));
        write_value(stream->printer, json_object_iter_value(member), 1);
    }
    json_decref(object);
}

void encode_stream_array(struct encode_stream *stream, const char *key, size_t count,
                         json_t *(*encode)(const void *context, size_t index), const void *context)
{
    struct printer *printer = stream->printer;
    write_key(stream, key);
    fputc('[', printer->out);
    for (size_t i = 0; i < count && !printer->exhausted && !ferror(printer->out); i++) {
        json_t *element = encode(context, i);
        fputs(i > 0 ? "," : "", printer->out);
        begin_line(printer->out, 2);
        write_value(printer, element, 2);
        json_decref(element);
    }
    if (count > 0)
        begin_line(printer->out, 1);
    fputc(']', printer->out);
}

void encode_stream_end(struct encode_stream *stream)
{
    if (!stream->printer->exhausted)
        fputs("\n}\n", stream->printer->out);
}

char *encode_to_string(const json_t *value)
{
    return json_dumps(value, DUMP_FLAGS);
}

/* Returns what stands between the string's quotes. */
static const char *escape(struct arena *arena, const char *text)
{
    if (!text[printable_ascii_length(text)] && !strpbrk(text, "\"\\"))
        return text;
    json_t *value = encode_text(text);
    char *quoted = encode_to_string(value);
    const char *escaped = quoted ? arena_copy(arena, quoted + 1, strlen(quoted) - 2) : NULL;
    free(quoted);
    json_decref(value);
    arena->exhausted |= !escaped;
    return escaped ? escaped : "";
}

static char *copy_quoted(char *to, const char *text)
{
    return stpcpy(stpcpy(stpcpy(to, "\""), text), "\"");
}

const char *encode_flat_object(struct arena *arena, struct encode_member *members, size_t count)
{
    size_t size = sizeof "{}";
    for (struct encode_member *member = members; member < members + count; member++) {
        if (member->text) {
            member->text = escape(arena, member->text);
            size += strlen(member->text);
        }
        size += strlen(member->key) + strlen(", \"\": null");
    }
    char *line = arena_allocate(arena, size, 1);
    if (!line || arena->exhausted)
        return NULL;
    char *end = stpcpy(line, "{");
    for (size_t i = 0; i < count; i++) {
        end = stpcpy(copy_quoted(stpcpy(end, i > 0 ? ", " : ""), members[i].key), ": ");
        end = members[i].text ? copy_quoted(end, members[i].text) : stpcpy(end, "null");
    }
    *end = '}';
    return line;
}
