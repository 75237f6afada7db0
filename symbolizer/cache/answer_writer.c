#include "symbolizer/cache/answer_writer.h"

#include "base/macros.h"
#include "base/range.h"
#include "symbolizer/address_sort.h"

#include <libdeflate.h>
#include <string.h>

struct run {
    struct range offsets;
    size_t first_span, span_count;
};

/* Returns where the bytes went, plus 1. */
static uint32_t append(struct answer_writer *writer, struct buffer *to, const void *bytes,
                       size_t size)
{
    writer->out_of_memory |= to->size + size >= UINT32_MAX || !buffer_append(to, bytes, size);
    return writer->out_of_memory ? 0 : (uint32_t)(to->size - size + 1);
}

static const void **place_in(struct answer_writer *writer, struct table *table, uint64_t key)
{
    const void **place = writer->out_of_memory ? NULL : table_place(table, key);
    writer->out_of_memory |= !place;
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

static uint32_t store_frame(struct answer_writer *writer, const struct symbols_frame *frame,
                            struct stored_span caller)
{
    struct stored_frame stored = {add_string(writer, frame->function),
                                  add_string(writer, frame->short_name),
                                  add_string(writer, frame->file),
                                  caller.frame,
                                  {caller.frame ? caller.line : (uint32_t)frame->function_start},
                                  frame->caveats.near_line & INT32_MAX,
                                  frame->caveats.is_folded};
    uint32_t position =
        append_once(writer, &writer->frames, &writer->frames_by_fields, &stored, sizeof stored);
    return position / (uint32_t)sizeof stored + 1;
}

static bool differ_only_in_line(const struct symbols_frame *a, const struct symbols_frame *b)
{
    return a->function == b->function && a->short_name == b->short_name && a->file == b->file &&
           a->function_start == b->function_start && a->caveats.near_line == b->caveats.near_line &&
           a->caveats.is_folded == b->caveats.is_folded;
}

/* Adds a frame that is inlined at `caller`, and returns where it is itself. */
static struct stored_span add_frame(struct answer_writer *writer, const struct symbols_frame *frame,
                                    struct stored_span caller)
{
    size_t hash = 31 * caller.frame + 7 * caller.line + (uintptr_t)frame->file / 16;
    struct recent_frame *recent = &writer->recent[hash % ANSWER_WRITER_RECENT];
    if (recent->number == 0 || recent->caller != caller.frame || recent->call_line != caller.line ||
        !differ_only_in_line(&recent->frame, frame))
        *recent = (struct recent_frame){*frame, caller.frame, caller.line,
                                        store_frame(writer, frame, caller)};
    return (struct stored_span){caller.start, recent->number, frame->line};
}

/* Returns the run that ends at an offset, which is a new one unless the last does. */
static struct run *continue_run(struct answer_writer *writer, uint64_t offset)
{
    struct buffer *runs = &writer->runs;
    struct run fresh = {{offset, offset}, BUFFER_COUNT(&writer->spans, struct stored_span)};
    if (runs->size == 0 || ((struct run *)(runs->bytes + runs->size))[-1].offsets.end != offset)
        append(writer, runs, &fresh, sizeof fresh);
    return writer->out_of_memory ? NULL : (struct run *)(runs->bytes + runs->size) - 1;
}

void answer_writer_add(struct answer_writer *writer, const struct symbols_query *answer)
{
    struct run *run =
        answer->offset < STORED_OFFSET_LIMIT ? continue_run(writer, answer->offset) : NULL;
    if (!run)
        return;
    struct stored_span span = {(uint32_t)answer->offset};
    for (size_t i = answer->frame_count; i-- > 0;)
        span = add_frame(writer, &answer->frames[i], span);
    const struct stored_span *last =
        run->span_count > 0 ? (struct stored_span *)(writer->spans.bytes + writer->spans.size) - 1
                            : NULL;
    if (!last || last->frame != span.frame || last->line != span.line)
        run->span_count += append(writer, &writer->spans, &span, sizeof span) != 0;
    run->offsets.end = MIN(answer->end, STORED_OFFSET_LIMIT);
}

/* Puts the runs in order, and marks the gaps between them. */
static bool sort_spans(struct answer_writer *writer)
{
    const struct run *runs = (const void *)writer->runs.bytes;
    size_t count = BUFFER_COUNT(&writer->runs, *runs);
    if (!address_sort(writer->runs.bytes, count, sizeof *runs))
        return false;
    const struct stored_span *spans = (const void *)writer->spans.bytes;
    struct buffer sorted = {0};
    for (size_t i = 0; i < count; i++) {
        struct stored_span gap = {(uint32_t)runs[i].offsets.end, STORED_ABSENT};
        buffer_append(&sorted, spans + runs[i].first_span, runs[i].span_count * sizeof *spans);
        if (i + 1 == count || runs[i + 1].offsets.start > gap.start)
            BUFFER_APPEND(&sorted, gap);
    }
    buffer_release(&writer->spans);
    writer->spans = sorted;
    return !sorted.has_failed;
}

bool answer_writer_finish(struct answer_writer *writer, struct file_view parts[ANSWER_WRITER_PARTS],
                          struct faultline_error *error)
{
    if (writer->out_of_memory || !sort_spans(writer))
        return error_out_of_memory(error);
    writer->counts =
        (struct stored_counts){(uint32_t)BUFFER_COUNT(&writer->spans, struct stored_span),
                               (uint32_t)BUFFER_COUNT(&writer->frames, struct stored_frame),
                               (uint32_t)writer->strings.size};
    parts[0] = (struct file_view){(const void *)&writer->counts, sizeof writer->counts};
    parts[1] = buffer_view(&writer->spans);
    parts[2] = buffer_view(&writer->frames);
    parts[3] = buffer_view(&writer->strings);
    return true;
}

void answer_writer_release(struct answer_writer *writer)
{
    table_release(&writer->strings_by_address);
    table_release(&writer->strings_by_text);
    table_release(&writer->frames_by_fields);
    buffer_release(&writer->runs);
    buffer_release(&writer->spans);
    buffer_release(&writer->frames);
    buffer_release(&writer->strings);
}
