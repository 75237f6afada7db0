#include "symbolizer/symbols/answers.h"

#include "symbolizer/symbols/address_sort.h"

#include <stdlib.h>

/* Beyond this many, saving drops the answers of earlier sessions. */
enum { ANSWER_LIMIT = 65536 };

void answers_load(struct answers *answers, const struct cache_key *key)
{
    if (cache_read(key, &answers->entry))
        stored_answers_open(&answers->stored, answers->entry.contents);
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

static size_t gather(struct answers *answers, struct symbols_query *all, size_t old_count)
{
    size_t count = 0;
    for (size_t i = 0; i < old_count; i++) {
        all[count].offset = answers->stored.answers[i].offset;
        count += stored_answers_find(&answers->stored, answers->arena, &all[count]);
    }
    for (size_t i = 0; i < answers->fresh.capacity; i++)
        if (answers->fresh.slots[i].value)
            all[count++] = *(const struct symbols_query *)answers->fresh.slots[i].value;
    return count;
}

bool answers_save(struct answers *answers, const struct cache_key *key)
{
    size_t new_count = answers->fresh.used, old_count = answers->stored.counts.answers;
    if (old_count + new_count > ANSWER_LIMIT)
        old_count = 0;
    struct symbols_query *all = new_count > 0 ? calloc(old_count + new_count, sizeof *all) : NULL;
    if (!all)
        return false;
    size_t count = gather(answers, all, old_count), size;
    uint8_t *bytes =
        address_sort(all, count, sizeof *all) ? stored_answers_encode(all, count, &size) : NULL;
    if (bytes)
        cache_write(key, &(struct file_view){bytes, size}, 1);
    free(bytes);
    free(all);
    return true;
}

void answers_release(struct answers *answers)
{
    table_release(&answers->fresh);
    file_unmap(&answers->entry.file);
}
