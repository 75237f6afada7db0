#include "symbolizer/symbols/stored_answers.h"

#include "base/bytes.h"
#include "base/sort.h"
#include "symbolizer/symbols/table.h"

#include <stdlib.h>

static uint64_t strings_start(struct stored_counts counts)
{
    return sizeof counts + (uint64_t)counts.answers * sizeof(struct stored_answer) +
           (uint64_t)counts.frames * sizeof(struct stored_frame);
}

bool stored_answers_open(struct stored_answers *stored, struct file_view bytes)
{
    *stored = (struct stored_answers){0};
    const struct stored_counts *counts = (const void *)bytes.bytes;
    if (bytes.size < sizeof *counts || counts->string_bytes == 0 ||
        strings_start(*counts) + counts->string_bytes != bytes.size ||
        bytes.bytes[bytes.size - 1] != '\0')
        return false;
    stored->counts = *counts;
    stored->answers = (const void *)(counts + 1);
    stored->frames = (const void *)(stored->answers + counts->answers);
    stored->strings = (const void *)(stored->frames + counts->frames);
    return true;
}

static int compare_offsets(const void *a, const void *b)
{
    return SORT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static const char *string_at(const struct stored_answers *stored, uint32_t offset)
{
    return offset > 0 && offset < stored->counts.string_bytes ? stored->strings + offset : NULL;
}

bool stored_answers_find(const struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query)
{
    if (stored->counts.answers == 0)
        return false;
    const struct stored_answer *answer = bsearch(
        &query->offset, stored->answers, stored->counts.answers, sizeof *answer, compare_offsets);
    if (!answer || !bytes_within(answer->first_frame, answer->frame_count, stored->counts.frames))
        return false;
    struct symbols_frame *frames = ARENA_ARRAY(arena, struct symbols_frame, answer->frame_count);
    if (!frames)
        return false;
    for (size_t i = 0; i < answer->frame_count; i++) {
        const struct stored_frame *frame = &stored->frames[answer->first_frame + i];
        frames[i] = (struct symbols_frame){string_at(stored, frame->function),
                                           string_at(stored, frame->file), frame->line,
                                           frame->column, answer->function_start};
    }
    query->frames = frames;
    query->frame_count = answer->frame_count;
    return true;
}

/* Look-ups share their strings, so equal ones mostly have one address. */
struct string_pool {
    struct table offsets; /* by address */
    uint64_t size;
    bool has_failed;
};

static uint32_t pool_add(struct string_pool *pool, const char *string)
{
    const void **offset = string ? table_place(&pool->offsets, (uintptr_t)string) : NULL;
    if (!offset) {
        pool->has_failed |= string != NULL;
        return 0;
    }
    if (!*offset) {
        *offset = (const void *)(uintptr_t)pool->size;
        pool->size += strlen(string) + 1;
    }
    return (uint32_t)(uintptr_t)*offset;
}

static void encode_tables(uint8_t *bytes, struct string_pool *pool,
                          const struct symbols_query *answers, size_t count)
{
    struct stored_answer *stored = (void *)(bytes + sizeof(struct stored_counts));
    struct stored_frame *frames = (void *)(stored + count);
    uint32_t written = 0;
    for (size_t i = 0; i < count; i++) {
        stored[i] = (struct stored_answer){.offset = answers[i].offset,
                                           .first_frame = written,
                                           .frame_count = (uint32_t)answers[i].frame_count};
        for (size_t depth = 0; depth < answers[i].frame_count; depth++) {
            const struct symbols_frame *frame = &answers[i].frames[depth];
            stored[i].function_start = frame->function_start;
            frames[written++] =
                (struct stored_frame){pool_add(pool, frame->function), pool_add(pool, frame->file),
                                      frame->line, frame->column};
        }
    }
}

static void encode_strings(char *strings, const struct string_pool *pool)
{
    strings[0] = '\0';
    for (size_t i = 0; i < pool->offsets.capacity; i++) {
        const struct table_slot *slot = &pool->offsets.slots[i];
        const char *string = (const char *)(uintptr_t)slot->key;
        if (slot->value)
            memcpy(strings + (uintptr_t)slot->value, string, strlen(string) + 1);
    }
}

uint8_t *stored_answers_encode(const struct symbols_query *answers, size_t count, size_t *size)
{
    struct stored_counts counts = {.answers = (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        counts.frames += (uint32_t)answers[i].frame_count;
    size_t start = (size_t)strings_start(counts);
    uint8_t *tables = malloc(start);
    if (!tables)
        return NULL;
    struct string_pool pool = {.size = 1};
    encode_tables(tables, &pool, answers, count);
    counts.string_bytes = (uint32_t)pool.size;
    *size = start + counts.string_bytes;
    uint8_t *bytes = pool.has_failed || pool.size > INT32_MAX ? NULL : realloc(tables, *size);
    if (bytes) {
        memcpy(bytes, &counts, sizeof counts);
        encode_strings((char *)bytes + start, &pool);
    } else {
        free(tables);
    }
    table_release(&pool.offsets);
    return bytes;
}
