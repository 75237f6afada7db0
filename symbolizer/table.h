/* A hash table from 64-bit keys to pointers. */
#ifndef FAULTLINE_SYMBOLIZER_TABLE_H
#define FAULTLINE_SYMBOLIZER_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Start one zeroed. A slot is free while its value is NULL. */
struct table {
    struct table_slot {
        uint64_t key;
        const void *value;
    } * slots;
    size_t capacity, used;
};

/* Where the key's value is, or is to be put, until the next call. NULL if memory ran out. */
const void **table_place(struct table *table, uint64_t key);
/* The key's value, or NULL. */
const void *table_find(const struct table *table, uint64_t key);
void table_release(struct table *table);

#endif
