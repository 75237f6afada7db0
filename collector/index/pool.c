#include "collector/index/pool.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

enum { FIRST_CAPACITY = 64 };

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* The few letters whose lower case has another length stay as they are. */
static void to_lower_case(char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        length = 1;
        if (text[at] >= 'A' && text[at] <= 'Z')
            text[at] += 'a' - 'A';
        if (!(text[at] & 0x80) || !unicode)
            continue;
        char lower[4];
        uint32_t code = utf8_decode(text + at, size - at, &length);
        if (code != UTF8_INVALID && utf8_encode(towlower_l(code, unicode), lower) == length)
            memcpy(text + at, lower, length);
    }
}

/* Zeros follow each string, which end it both as text and as a list of numbers. */
static size_t padded_size(size_t size)
{
    return ALIGN_UP(size + 1, sizeof(uint32_t));
}

static size_t stored_size(const struct pool *pool, uint32_t number)
{
    return pool->offsets[number + 1] - pool->offsets[number];
}

/* Trailing zeros are left out, so a stored string hashes the same with its padding. */
static uint32_t *find_slot(const struct pool *pool, const char *bytes, size_t size)
{
    size_t hashed = size, mask = 2 * (size_t)pool->capacity - 1;
    while (hashed > 0 && bytes[hashed - 1] == '\0')
        hashed--;
    uint64_t hash = text_hash(pool->seed, bytes, hashed);
    for (size_t i = (size_t)(hash ^ hash >> 32);; i++) {
        uint32_t *slot = &pool->slots[i & mask];
        if (*slot == 0 || (stored_size(pool, *slot) == padded_size(size) &&
                           memcmp(pool_string(pool, *slot), bytes, size) == 0 &&
                           pool_string(pool, *slot)[size] == '\0'))
            return slot;
    }
}

static bool resize(void *pointer, size_t size)
{
    void *resized = realloc(*(void **)pointer, MAX(size, 1));
    if (resized)
        *(void **)pointer = resized;
    return resized != NULL;
}

static bool grow_table(struct pool *pool)
{
    uint32_t capacity = MAX(2 * pool->capacity, FIRST_CAPACITY);
    uint32_t *slots = capacity > pool->capacity ? calloc(capacity, 2 * sizeof *slots) : NULL;
    if (!slots || !resize(&pool->records, capacity * pool->record_size) ||
        !resize(&pool->offsets, (capacity + 1) * sizeof *pool->offsets)) {
        free(slots);
        return false;
    }
    free(pool->slots);
    pool->slots = slots;
    pool->capacity = capacity;
    for (uint32_t i = 1; i < pool->count; i++)
        *find_slot(pool, pool_string(pool, i), stored_size(pool, i) - 1) = i;
    return true;
}

static bool append(struct pool *pool, const void *bytes, size_t size)
{
    size_t start = pool->offsets[pool->count], end = start + padded_size(size);
    if (end > pool->byte_capacity) {
        if (!resize(&pool->bytes, 2 * end) ||
            (pool->is_searchable && !resize(&pool->lower_case, 2 * end)))
            return false;
        pool->byte_capacity = 2 * end;
    }
    memset(mempcpy(pool->bytes + start, bytes, size), 0, end - start - size);
    if (pool->is_searchable)
        to_lower_case(memcpy(pool->lower_case + start, pool->bytes + start, end - start), size);
    memset((char *)pool->records + pool->count * pool->record_size, 0, pool->record_size);
    pool->offsets[++pool->count] = end;
    return true;
}

bool pool_init(struct pool *pool, size_t record_size, bool is_searchable)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    /* The seed keeps an uploader from choosing strings that collide. */
    *pool = (struct pool){.record_size = record_size,
                          .is_searchable = is_searchable,
                          .seed = TEXT_HASH_START ^ clock_read(CLOCK_MONOTONIC)};
    if (!grow_table(pool))
        return false;
    pool->offsets[0] = 0;
    return append(pool, "", 0);
}

void pool_release(struct pool *pool)
{
    free(pool->records);
    free(pool->offsets);
    free(pool->bytes);
    free(pool->lower_case);
    free(pool->slots);
    *pool = (struct pool){0};
}

uint32_t pool_add(struct pool *pool, const void *bytes, size_t size)
{
    if (size == 0)
        return 0;
    uint32_t *slot =
        pool->count < pool->capacity || grow_table(pool) ? find_slot(pool, bytes, size) : NULL;
    if (slot && *slot == 0 && append(pool, bytes, size))
        *slot = pool->count - 1;
    if (slot && *slot != 0)
        return *slot;
    pool->exhausted = true;
    return 0;
}

uint32_t pool_add_string(struct pool *pool, const char *string)
{
    return string ? pool_add(pool, string, strlen(string)) : 0;
}

uint32_t pool_find(const struct pool *pool, const char *string)
{
    uint32_t number = string[0] ? *find_slot(pool, string, strlen(string)) : 0;
    return number == 0 && string[0] ? POOL_ABSENT : number;
}

void pool_search(const struct pool *pool, char *text, bool *found)
{
    size_t length = strlen(text), end = pool->offsets[pool->count];
    to_lower_case(text, length);
    for (uint32_t number = 1; number < pool->count; number++) {
        size_t start = pool->offsets[number];
        const char *match = memmem(pool->lower_case + start, end - start, text, length);
        if (!match)
            return;
        while (pool->lower_case + pool->offsets[number + 1] <= match)
            number++;
        found[number] = true;
    }
}
