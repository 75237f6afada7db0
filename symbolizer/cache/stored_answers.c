#include "symbolizer/cache/stored_answers.h"

#include "base/sort.h"

#include <string.h>

bool stored_answers_open(struct stored_answers *stored)
{
    struct file_view bytes = stored->entry.contents;
    const struct stored_counts *counts = (const void *)bytes.bytes;
    if (bytes.size <= sizeof *counts || !cache_check(&stored->entry, counts, sizeof *counts))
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

static int compare_with_offset(const void *span, const void *offset)
{
    return ((const struct stored_span *)span)->start <= *(const uint64_t *)offset ? -1 : 1;
}

/* Damage can lead the search astray, but not to two sound neighbours with the offset between. */
static const struct stored_span *find_span(const struct stored_answers *stored, uint64_t offset)
{
    size_t next = sort_search(stored->spans, stored->counts.spans, sizeof *stored->spans, &offset,
                              compare_with_offset);
    const struct stored_span *span = next > 0 ? &stored->spans[next - 1] : NULL;
    size_t neighbours = next < stored->counts.spans ? 2 : 1;
    return span && cache_check(&stored->entry, span, neighbours * sizeof *span) ? span : NULL;
}

static bool count_frames(const struct stored_answers *stored, uint32_t number, size_t *count)
{
    for (uint32_t highest = stored->counts.frames; number != 0; ++*count) {
        if (number > highest)
            return false;
        const struct stored_frame *frame = &stored->frames[number - 1];
        if (!cache_check(&stored->entry, frame, sizeof *frame))
            return false;
        highest = number - 1;
        number = frame->host;
    }
    return true;
}

static bool read_string(const struct stored_answers *stored, uint32_t position, const char **string)
{
    if (position == 0 || position > stored->counts.string_bytes)
        return position == 0;
    *string = stored->strings + position - 1;
    return cache_check(&stored->entry, *string, strlen(*string) + 1);
}

bool stored_answers_find(const struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query)
{
    const struct stored_span *span = find_span(stored, query->offset);
    size_t count = 0;
    if (!span || span->innermost == STORED_UNKNOWN ||
        !count_frames(stored, span->innermost, &count))
        return false;
    struct symbols_frame *frames = ARENA_ARRAY(arena, struct symbols_frame, count);
    if (!frames)
        return false;
    uint64_t function_start =
        span->into_function == STORED_UNKNOWN ? 0 : span->start - span->into_function;
    for (uint32_t number = span->innermost, i = 0; i < count; i++) {
        const struct stored_frame *frame = &stored->frames[number - 1];
        frames[i] = (struct symbols_frame){NULL, NULL, frame->line, frame->column, function_start};
        if (!read_string(stored, frame->function, &frames[i].function) ||
            !read_string(stored, frame->short_name, &frames[i].short_name) ||
            !read_string(stored, frame->file, &frames[i].file))
            return false;
        number = frame->host;
    }
    query->frames = frames;
    query->frame_count = count;
    return true;
}
