#include "report/minidump/input.h"

#include "base/macros.h"
#include "base/utf8.h"

enum { STRING_LIMIT = 64 * 1024 };

const void *span_take(struct span *span, uint64_t size)
{
    if (!span->bytes || size > span->size)
        return NULL;
    span->bytes += size;
    span->size -= (size_t)size;
    return span->bytes - size;
}

struct span input_at(const struct minidump_input *input, uint64_t offset, uint64_t size)
{
    if (offset > input->file.size)
        return (struct span){0};
    return (struct span){input->file.bytes + offset, (size_t)MIN(size, input->file.size - offset)};
}

struct span input_locate(const struct minidump_input *input, const struct md_location *location)
{
    return input_at(input, MD_GET(input, location->offset), MD_GET(input, location->size));
}

struct span input_stream(const struct minidump_input *input, enum md_stream_type type)
{
    for (size_t i = 0; i < input->stream_count; i++)
        if (MD_GET(input, input->directory[i].type) == type)
            return input_locate(input, &input->directory[i].location);
    return (struct span){0};
}

size_t input_limit_count(const struct minidump_input *input, const char *what, uint64_t claimed,
                         size_t present, size_t limit)
{
    size_t count = (size_t)MIN(claimed, MIN(present, limit));
    if (count < claimed)
        report_note(input->report, &input->report->damage, "Only %zu of %llu %s were read%s.",
                    count, (unsigned long long)claimed, what,
                    count == limit ? ", which is the limit" : "");
    return count;
}

const void *input_list(const struct minidump_input *input, struct span list, const char *what,
                       size_t entry_size, size_t limit, size_t *count)
{
    const uint8_t *field = span_take(&list, sizeof(md_u32));
    uint64_t claimed = field ? bytes_load(field, sizeof(md_u32), input->big_endian) : 0;
    if (list.size == claimed * entry_size + 4)
        span_take(&list, 4); /* some writers align the entries */
    *count = input_limit_count(input, what, claimed, list.size / entry_size, limit);
    return list.bytes;
}

static struct span counted_bytes(struct minidump_input *input, uint64_t offset)
{
    struct span rest = input_at(input, offset, UINT64_MAX);
    const uint8_t *field = offset ? span_take(&rest, sizeof(md_u32)) : NULL;
    uint64_t size = field ? bytes_load(field, sizeof(md_u32), input->big_endian) : 0;
    if (size > MIN(rest.size, MIN(input->string_budget, STRING_LIMIT)) || (offset && !field)) {
        report_note(input->report, &input->report->damage, "Some names could not be read.");
        return (struct span){0};
    }
    input->string_budget -= (size_t)size;
    return (struct span){rest.bytes, (size_t)size};
}

const char *input_utf8(struct minidump_input *input, uint64_t offset)
{
    struct span bytes = counted_bytes(input, offset);
    const char *string = arena_copy(input->report->arena, bytes.bytes, bytes.size);
    return string ? string : "";
}

const char *input_utf16(struct minidump_input *input, uint64_t offset)
{
    struct span bytes = counted_bytes(input, offset);
    const md_u16 *units = (const md_u16 *)bytes.bytes;
    size_t count = bytes.size / sizeof *units, length = 0;
    char *string = arena_allocate(input->report->arena, count + 1, 3);
    for (size_t i = 0; string && i < count; i++) {
        uint32_t next = i + 1 < count ? MD_GET32(input, units[i + 1]) : 0;
        uint32_t code = utf16_combine(MD_GET32(input, units[i]), next);
        i += code > UINT16_MAX;
        if (code >= 0xdc80 && code <= 0xdcff)
            string[length++] = (char)code; /* how release 0.1 stored a byte that is not UTF-8 */
        else
            length += utf8_encode(code, string + length);
    }
    return string ? string : "";
}
