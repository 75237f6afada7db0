/* A set of byte strings. Each has a small number, and may have a record that starts zeroed.
 *
 * Number 0 is the empty string. Nothing is ever removed. Adding moves the strings and records. */
#ifndef FAULTLINE_COLLECTOR_INDEX_POOL_H
#define FAULTLINE_COLLECTOR_INDEX_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POOL_ABSENT UINT32_MAX

struct pool_slot {
    uint32_t number, hash;
};

struct pool {
    uint32_t count;
    bool exhausted; /* memory ran out */

    void *records;
    size_t record_size;
    size_t *offsets; /* of each string in `bytes`, and then of their end */
    char *bytes;
    char *lower_case;    /* a copy of `bytes`, in a searchable pool */
    uint64_t *alphabets; /* likewise: a bit for each byte value that a string has */
    bool is_searchable;
    size_t byte_capacity;
    struct pool_slot *slots; /* a hash table, with twice as many slots as `capacity` */
    uint32_t capacity;
    uint64_t seed;
};

/* Release it even after a failure. */
bool pool_init(struct pool *pool, size_t record_size, bool is_searchable);
void pool_release(struct pool *pool);

/* Returns the string's number, or 0 if memory ran out. */
uint32_t pool_add(struct pool *pool, const void *bytes, size_t size);
/* NULL counts as "". */
uint32_t pool_add_string(struct pool *pool, const char *string);

/* Returns POOL_ABSENT if the string was never added. */
uint32_t pool_find(const struct pool *pool, const char *string);

static inline const char *pool_string(const struct pool *pool, uint32_t number)
{
    return pool->bytes + pool->offsets[number];
}

/* For a string that was added as an array of numbers other than 0: that array, ending in 0. */
static inline const uint32_t *pool_list(const struct pool *pool, uint32_t number)
{
    return (const void *)pool_string(pool, number);
}

/* Sets bit I of found[N] if string N of a searchable pool contains words[I], in any letter case.
 * It changes the words to lower case. It stops after a word that no string has, since nothing can
 * then match them all. */
enum { POOL_WORD_LIMIT = 8 };
void pool_search(const struct pool *pool, char *const *words, size_t count, uint8_t *found);

#endif
