#include "symbolizer/table.h"

#include <stdbool.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static struct table_slot *probe(const struct table *table, uint64_t key)
{
    size_t index = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; index++) {
        struct table_slot *slot = &table->slots[index & (table->capacity - 1)];
        if (!slot->value || slot->key == key)
            return slot;
    }
}

static bool grow(struct table *table)
{
    struct table grown = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].value) {
            *probe(&grown, table->slots[i].key) = table->slots[i];
            grown.used++;
        }
    }
    free(table->slots);
    *table = grown;
    return true;
}

const void **table_place(struct table *table, uint64_t key)
{
    if (table->used >= table->capacity / 4 * 3 && !grow(table))
        return NULL;
    struct table_slot *slot = probe(table, key);
    table->used += slot->value == NULL;
    slot->key = key;
    return &slot->value;
}

const void *table_find(const struct table *table, uint64_t key)
{
    return table->slots ? probe(table, key)->value : NULL;
}

void table_release(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
