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

/* Each small letter and digit has a bit of its own, and the other bytes share the rest. */
static uint64_t alphabet_of(const char *text)
{
    uint64_t bits = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        bits |= 1ULL << (*at >= 'a' && *at <= 'z'   ? *at - 'a'
                         : *at >= '0' && *at <= '9' ? 26 + *at - '0'
                                                    : 36 + *at % 28);
    return bits;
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

static bool is_equal(const struct pool *pool, uint32_t number, const char *bytes, size_t size)
{
    return stored_size(pool, number) == padded_size(size) &&
           memcmp(pool_string(pool, number), bytes, size) == 0 &&
           pool_string(pool, number)[size] == '\0';
}

static uint32_t hash_of(const struct pool *pool, const char *bytes, size_t size)
{
    uint64_t hash = text_hash(pool->seed, bytes, size);
    return (uint32_t)(hash ^ hash >> 32);
}

/* Returns the string's slot, or the empty one where it belongs. NULL matches no string. */
static struct pool_slot *find_slot(const struct pool *pool, uint32_t hash, const char *bytes,
                                   size_t size)
{
    for (size_t i = hash, mask = 2 * (size_t)pool->capacity - 1;; i++) {
        struct pool_slot *slot = &pool->slots[i & mask];
        if (slot->number == 0 ||
            (slot->hash == hash && bytes && is_equal(pool, slot->number, bytes, size)))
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
    struct pool_slot *slots =
        capacity > pool->capacity ? calloc(capacity, 2 * sizeof *slots) : NULL;
    if (!slots || !resize(&pool->records, capacity * pool->record_size) ||
        (pool->is_searchable && !resize(&pool->alphabets, capacity * sizeof *pool->alphabets)) ||
        !resize(&pool->offsets, (capacity + 1) * sizeof *pool->offsets)) {
        free(slots);
        return false;
    }
    struct pool_slot *old = pool->slots;
    size_t old_count = 2 * (size_t)pool->capacity;
    pool->slots = slots;
    pool->capacity = capacity;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].number != 0)
            *find_slot(pool, old[i].hash, NULL, 0) = old[i];
    free(old);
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
    if (pool->is_searchable) {
        to_lower_case(memcpy(pool->lower_case + start, pool->bytes + start, end - start), size);
        pool->alphabets[pool->count] = alphabet_of(pool->lower_case + start);
    }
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
    free(pool->alphabets);
    free(pool->slots);
    *pool = (struct pool){0};
}

uint32_t pool_add(struct pool *pool, const void *bytes, size_t size)
{
    if (size == 0)
        return 0;
    uint32_t hash = hash_of(pool, bytes, size);
    struct pool_slot *slot = pool->count < pool->capacity || grow_table(pool)
                                 ? find_slot(pool, hash, bytes, size)
                                 : NULL;
    if (slot && slot->number == 0 && append(pool, bytes, size))
        *slot = (struct pool_slot){pool->count - 1, hash};
    if (slot && slot->number != 0)
        return slot->number;
    pool->exhausted = true;
    return 0;
}

uint32_t pool_add_string(struct pool *pool, const char *string)
{
    return string ? pool_add(pool, string, strlen(string)) : 0;
}

uint32_t pool_find(const struct pool *pool, const char *string)
{
    size_t size = strlen(string);
    uint32_t number = find_slot(pool, hash_of(pool, string, size), string, size)->number;
    return number == 0 && size > 0 ? POOL_ABSENT : number;
}

/* Most strings are ids and numbers, whose alphabets rule them out without being read. */
void pool_search(const struct pool *pool, char *const *words, size_t count, uint8_t *found)
{
    bool is_found = true;
    for (size_t i = 0; i < count && is_found; i++) {
        char *word = words[i];
        to_lower_case(word, strlen(word));
        uint64_t alphabet = alphabet_of(word);
        is_found = false;
        for (uint32_t number = 1; number < pool->count; number++) {
            if ((pool->alphabets[number] & alphabet) == alphabet &&
                strstr(pool->lower_case + pool->offsets[number], word)) {
                found[number] |= (uint8_t)(1U << i);
                is_found = true;
            }
        }
    }
}
