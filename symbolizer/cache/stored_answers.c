#include "symbolizer/cache/stored_answers.h"

#include "base/sort.h"

#include <string.h>

static bool verify(struct stored_answers *stored, const void *part, size_t size)
{
    bool is_intact = checked_file_verify(&stored->file, part, size);
    stored->is_damaged |= !is_intact;
    return is_intact;
}

bool stored_answers_parse(struct stored_answers *stored)
{
    struct file_view bytes = stored->file.contents;
    const struct stored_counts *counts = (const void *)bytes.bytes;
    if (bytes.size <= sizeof *counts || !verify(stored, counts, sizeof *counts))
        return false;
    uint64_t size = sizeof *counts + (uint64_t)counts->spans * sizeof *stored->spans +
                    (uint64_t)counts->frames * sizeof *stored->frames + counts->string_bytes;
    if (size != bytes.size || (counts->string_bytes > 0 && bytes.bytes[size - 1] != '\0'))
        return false;
    stored->counts = *counts;
    stored->spans = (const void *)(counts + 1);
    stored->frames = (const void *)(stored->spans + counts->spans);
    stored->strings = (const void *)(stored->frames + counts->frames);
    return true;
}

bool stored_answers_open(struct stored_answers *stored, struct file_view file, uint64_t stamp)
{
    if (checked_file_open(&stored->file, file, stamp) && stored_answers_parse(stored))
        return true;
    checked_file_close(&stored->file);
    return false;
}

static int compare_with_offset(const void *span, const void *offset)
{
    return ((const struct stored_span *)span)->start <= *(const uint64_t *)offset ? -1 : 1;
}

/* Damage can lead the search astray, but not to two intact neighbours with the offset between. */
static const struct stored_span *find_span(struct stored_answers *stored, uint64_t offset)
{
    size_t next = sort_search(stored->spans, stored->counts.spans, sizeof *stored->spans, &offset,
                              compare_with_offset);
    const struct stored_span *span =
        next > 0 && next < stored->counts.spans ? &stored->spans[next - 1] : NULL;
    return span && verify(stored, span, 2 * sizeof *span) ? span : NULL;
}

static bool count_frames(struct stored_answers *stored, uint32_t number, size_t *count,
                         uint32_t *function_start)
{
    for (uint32_t highest = stored->counts.frames; number != 0; ++*count) {
        if (number > highest)
            return false;
        const struct stored_frame *frame = &stored->frames[number - 1];
        if (!verify(stored, frame, sizeof *frame))
            return false;
        highest = number - 1;
        *function_start = frame->function_start;
        number = frame->caller;
    }
    return true;
}

static bool read_string(struct stored_answers *stored, uint32_t position, const char **string)
{
    if (position == 0 || position > stored->counts.string_bytes)
        return position == 0;
    *string = stored->strings + position - 1;
    return verify(stored, *string, strlen(*string) + 1);
}

bool stored_answers_find(struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query)
{
    const struct stored_span *span = find_span(stored, query->offset);
    size_t count = 0;
    uint32_t function_start = 0;
    if (!span || span->frame == STORED_ABSENT ||
        !count_frames(stored, span->frame, &count, &function_start))
        return false;
    struct symbols_frame *frames = ARENA_ARRAY(arena, struct symbols_frame, count);
    if (!frames)
        return false;
    for (uint32_t number = span->frame, line = span->line, i = 0; i < count; i++) {
        const struct stored_frame *frame = &stored->frames[number - 1];
        frames[i] = (struct symbols_frame){.line = line,
                                           .function_start = function_start,
                                           .caveats = {frame->near_line, frame->is_folded}};
        if (!read_string(stored, frame->function, &frames[i].function) ||
            !read_string(stored, frame->short_name, &frames[i].short_name) ||
            !read_string(stored, frame->file, &frames[i].file))
            return false;
        number = frame->caller;
        line = frame->call_line;
    }
    *query = (struct symbols_query){query->offset, span[1].start, frames, count};
    return true;
}
