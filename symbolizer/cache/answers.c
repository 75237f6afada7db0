#include "symbolizer/cache/answers.h"

#include "symbolizer/address_sort.h"

/* Beyond this many, saving drops answers of earlier sessions. */
enum { ANSWER_LIMIT = 65536 };

struct symbols_query *answers_get(struct answers *answers, struct symbols_query *query,
                                  bool *is_new)
{
    *is_new = false;
    if (stored_answers_find(&answers->stored, answers->arena, query))
        return query;
    const void **place = table_place(&answers->fresh, query->offset);
    if (place && !*place)
        *is_new = (*place = arena_copy(answers->arena, query, sizeof *query)) != NULL;
    return place ? (void *)(uintptr_t)*place : NULL;
}

void answers_write(struct answers *answers, struct answer_writer *writer)
{
    struct buffer all = {0};
    for (size_t i = 0; i < answers->fresh.capacity; i++)
        if (answers->fresh.slots[i].value)
            buffer_append(&all, answers->fresh.slots[i].value, sizeof(struct symbols_query));
    struct stored_answers *stored = &answers->stored;
    for (size_t i = 0; i < stored->counts.spans; i++) {
        struct symbols_query old = {.offset = stored->spans[i].start};
        if (BUFFER_COUNT(&all, old) >= ANSWER_LIMIT)
            break;
        if (stored_answers_find(stored, answers->arena, &old))
            BUFFER_APPEND(&all, old);
    }
    /* A query begins with its range of offsets. */
    writer->out_of_memory |= !address_sort_apart(&all, sizeof(struct symbols_query));
    for (size_t i = 0; i < BUFFER_COUNT(&all, struct symbols_query); i++)
        answer_writer_add(writer, (const struct symbols_query *)all.bytes + i);
    buffer_release(&all);
}

void answers_release(struct answers *answers)
{
    table_release(&answers->fresh);
    checked_file_close(&answers->stored.file);
}
