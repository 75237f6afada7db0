#include "symbolizer/cache/answer_writer.h"

#include <libdeflate.h>
#include <string.h>

/* Returns where the bytes went, plus 1. */
static uint32_t append(struct answer_writer *writer, struct buffer *to, const void *bytes,
                       size_t size)
{
    size_t total = writer->spans.size + writer->frames.size + writer->strings.size;
    writer->has_failed |= total + size > CACHE_ENTRY_SIZE_LIMIT || !buffer_append(to, bytes, size);
    return writer->has_failed ? 0 : (uint32_t)(to->size - size + 1);
}

static const void **place_in(struct answer_writer *writer, struct table *table, uint64_t key)
{
    const void **place = writer->has_failed ? NULL : table_place(table, key);
    writer->has_failed |= !place;
    return place;
}

/* Like append(), unless the table knows of equal bytes. */
static uint32_t append_once(struct answer_writer *writer, struct buffer *to, struct table *known,
                            const void *bytes, size_t size)
{
    const void **place =
        place_in(writer, known, (uint64_t)size << 32 | libdeflate_crc32(0, bytes, size));
    if (!place)
        return 0;
    uintptr_t position = (uintptr_t)*place;
    if (position == 0 || memcmp(to->bytes + position - 1, bytes, size) != 0)
        *place = (const void *)(uintptr_t)append(writer, to, bytes, size);
    return (uint32_t)(uintptr_t)*place;
}

/* Look-ups share their strings, so most are known by their address. */
static uint32_t add_string(struct answer_writer *writer, const char *string)
{
    const void **place =
        string ? place_in(writer, &writer->strings_by_address, (uintptr_t)string) : NULL;
    if (place && !*place)
        *place = (const void *)(uintptr_t)append_once(
            writer, &writer->strings, &writer->strings_by_text, string, strlen(string) + 1);
    return place ? (uint32_t)(uintptr_t)*place : 0;
}

static uint32_t add_frame(struct answer_writer *writer, const struct symbols_frame *frame,
                          uint32_t host)
{
    struct stored_frame stored = {add_string(writer, frame->function),
                                  add_string(writer, frame->short_name),
                                  add_string(writer, frame->file),
                                  frame->line,
                                  frame->column,
                                  host};
    uint32_t position =
        append_once(writer, &writer->frames, &writer->frames_by_fields, &stored, sizeof stored);
    return position / (uint32_t)sizeof stored + 1;
}

static bool continues(const struct stored_span *last, const struct stored_span *next)
{
    if (last->into_function == STORED_UNKNOWN || next->into_function == STORED_UNKNOWN)
        return last->innermost == next->innermost && last->into_function == next->into_function;
    return last->innermost == next->innermost &&
           last->start - last->into_function == next->start - next->into_function;
}

static void add_span(struct answer_writer *writer, struct stored_span span)
{
    const struct stored_span *spans = (const void *)writer->spans.bytes;
    size_t count = BUFFER_COUNT(&writer->spans, span);
    if (count == 0 || !continues(&spans[count - 1], &span))
        append(writer, &writer->spans, &span, sizeof span);
}

void answer_writer_add_unknown(struct answer_writer *writer, uint64_t offset)
{
    add_span(writer, (struct stored_span){offset, STORED_UNKNOWN, STORED_UNKNOWN});
}

void answer_writer_add(struct answer_writer *writer, const struct symbols_query *answer)
{
    struct stored_span span = {answer->offset, 0, STORED_UNKNOWN};
    for (size_t i = answer->frame_count; i-- > 0;)
        span.innermost = add_frame(writer, &answer->frames[i], span.innermost);
    uint64_t function_start = answer->frame_count > 0 ? answer->frames[0].function_start : 0;
    if (function_start != 0)
        span.into_function = (uint32_t)MIN(answer->offset - function_start, STORED_UNKNOWN);
    add_span(writer, span);
}

void answer_writer_let_go(struct answer_writer *writer)
{
    table_release(&writer->strings_by_address);
    table_release(&writer->frames_by_fields); /* distant code shares few frames */
}

bool answer_writer_finish(struct answer_writer *writer, struct file_view parts[ANSWER_WRITER_PARTS])
{
    writer->counts =
        (struct stored_counts){(uint32_t)BUFFER_COUNT(&writer->spans, struct stored_span),
                               (uint32_t)BUFFER_COUNT(&writer->frames, struct stored_frame),
                               (uint32_t)writer->strings.size};
    parts[0] = (struct file_view){(const void *)&writer->counts, sizeof writer->counts};
    parts[1] = buffer_view(&writer->spans);
    parts[2] = buffer_view(&writer->frames);
    parts[3] = buffer_view(&writer->strings);
    return !writer->has_failed;
}

void answer_writer_release(struct answer_writer *writer)
{
    answer_writer_let_go(writer);
    table_release(&writer->strings_by_text);
    buffer_release(&writer->spans);
    buffer_release(&writer->frames);
    buffer_release(&writer->strings);
}
