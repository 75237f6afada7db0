#include "symbolizer/cache/answers.h"

#include "symbolizer/address_sort.h"
#include "symbolizer/cache/answer_writer.h"

/* Beyond this many, saving drops answers of earlier sessions. */
enum { ANSWER_LIMIT = 65536 };

bool answers_load(struct answers *answers, const struct cache_key *key)
{
    if (cache_open(key, &answers->stored.entry) && stored_answers_open(&answers->stored))
        return true;
    cache_close(&answers->stored.entry);
    return false;
}

struct symbols_query *answers_get(struct answers *answers, uint64_t offset, bool *is_new)
{
    struct symbols_query *answer = NULL;
    struct symbols_query stored = {.offset = offset};
    *is_new = false;
    if (stored_answers_find(&answers->stored, answers->arena, &stored))
        return (void *)arena_copy(answers->arena, &stored, sizeof stored);
    const void **place = table_place(&answers->fresh, offset);
    if (place && *place)
        return (void *)(uintptr_t)*place;
    if (place && (*place = answer = ARENA_ARRAY(answers->arena, struct symbols_query, 1))) {
        answer->offset = offset;
        *is_new = true;
    }
    return answer;
}

static void gather(struct answers *answers, struct buffer *all)
{
    for (size_t i = 0; i < answers->fresh.capacity; i++)
        if (answers->fresh.slots[i].value)
            buffer_append(all, answers->fresh.slots[i].value, sizeof(struct symbols_query));
    const struct stored_answers *stored = &answers->stored;
    for (size_t i = 0; i + 1 < stored->counts.spans; i++) {
        for (struct symbols_query old = {.offset = stored->spans[i].start};
             old.offset < stored->spans[i + 1].start && BUFFER_COUNT(all, old) < ANSWER_LIMIT &&
             stored_answers_find(stored, answers->arena, &old) && BUFFER_APPEND(all, old);)
            old.offset++;
    }
}

static void write_answers(const struct symbols_query *all, size_t count,
                          const struct cache_key *key)
{
    struct answer_writer writer = {0};
    for (size_t i = 0; i < count; i++) {
        answer_writer_add(&writer, &all[i]);
        uint64_t next = all[i].offset + 1;
        if (next != 0 && (i + 1 == count || all[i + 1].offset > next))
            answer_writer_add_unknown(&writer, next);
    }
    struct file_view parts[ANSWER_WRITER_PARTS];
    if (answer_writer_finish(&writer, parts))
        cache_write(key, parts, COUNT(parts));
    answer_writer_release(&writer);
}

bool answers_save(struct answers *answers, const struct cache_key *key)
{
    if (answers->fresh.used == 0)
        return false;
    struct buffer all = {0};
    gather(answers, &all);
    size_t count = BUFFER_COUNT(&all, struct symbols_query);
    if (address_sort(all.bytes, count, sizeof(struct symbols_query)))
        write_answers((const void *)all.bytes, count, key);
    buffer_release(&all);
    return true;
}

void answers_release(struct answers *answers)
{
    table_release(&answers->fresh);
    cache_close(&answers->stored.entry);
}
