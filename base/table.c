#include "base/table.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>

static struct table_slot *slot_at(struct table table, size_t index)
{
    return (struct table_slot *)(table.slots + index * table.slot_size);
}

static unsigned current_copy(unsigned version)
{
    return version >> 1 & 1;
}

uintptr_t table_key(const char *name, size_t length)
{
    return (uintptr_t)text_hash(TEXT_HASH_START, name, length) | (UINTPTR_MAX / 2 + 1);
}

static size_t scan(const atomic_uintptr_t *keys, size_t count, uintptr_t wanted)
{
#pragma GCC unroll 8
    for (size_t index = 0; index < count; index++)
        if (atomic_load_explicit(&keys[index], memory_order_relaxed) == wanted)
            return index;
    return count;
}

/* The first row is searched whole. Each later one is as long as all before it, and has one window
 * for a key. So a search grows with the logarithm of the capacity, a removal leaves nothing behind,
 * and few keys touch few pages. Returns the capacity if no slot of the key's holds `wanted`. */
static size_t search(struct table table, uintptr_t key, uintptr_t wanted)
{
    enum { FIRST_ROW = 64, WINDOW = 16 };
    uint64_t hash = key;
    size_t start = 0, count = MIN(table.capacity, FIRST_ROW);
    for (size_t row = count;; row *= 2) {
        size_t index = scan(table.keys + start, count, wanted);
        if (index < count)
            return start + index;
        if (row == table.capacity)
            return row;
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
        start = row + ((size_t)(hash >> 40) * WINDOW & (row - 1));
        count = WINDOW;
    }
}

static size_t find(struct table table, uintptr_t key)
{
    return search(table, key, key);
}

static void count_keys(struct table table, int change)
{
    if (table.key_count)
        *table.key_count += change;
}

static size_t find_or_claim(struct table table, uintptr_t key)
{
    size_t index = find(table, key);
    if (index < table.capacity ||
        (table.key_count && *table.key_count >= (int)table.capacity / TABLE_SLOTS_PER_KEY))
        return index;
    while ((index = search(table, key, 0)) < table.capacity) {
        uintptr_t found = 0;
        if (atomic_compare_exchange_strong(&table.keys[index], &found, key))
            count_keys(table, 1);
        if (found == 0 || found == key)
            return index;
    }
    return find(table, key); /* another thread may have given it the last slot */
}

enum faultline_status table_set(struct table table, uintptr_t key, const void *value, size_t size)
{
    size_t index = find_or_claim(table, key);
    if (index == table.capacity)
        return FAULTLINE_ERROR_LIMIT;
    struct table_slot *slot = slot_at(table, index);
    /* Of two writes at once, either may be taken to have come last. */
    unsigned version = atomic_fetch_or_explicit(&slot->version, 1, memory_order_acquire);
    if (version & 1)
        return FAULTLINE_OK;
    unsigned spare = !current_copy(version);
    memcpy(slot->copies + spare * table.value_size, value, size);
    atomic_store_explicit(&slot->written_key[spare], key, memory_order_relaxed);
    atomic_store_explicit(&slot->version, version + 2, memory_order_release);
    return FAULTLINE_OK;
}

enum faultline_status table_remove(struct table table, uintptr_t key)
{
    enum faultline_status status = FAULTLINE_ERROR_NOT_FOUND;
    /* A race with another thread can leave a key in two slots. */
    for (size_t index; (index = find(table, key)) < table.capacity; status = FAULTLINE_OK)
        if (atomic_compare_exchange_strong(&table.keys[index], &(uintptr_t){key}, 0))
            count_keys(table, -1);
    return status;
}

bool table_read(struct table table, size_t index, void *value)
{
    struct table_slot *slot = slot_at(table, index);
    uintptr_t key = table.keys[index];
    if (key == 0 || find(table, key) != index)
        return false;
    for (unsigned tries = 0; tries < 1000; tries++) {
        unsigned version = slot->version & ~1U, copy = current_copy(version);
        memcpy(value, slot->copies + copy * table.value_size, table.value_size);
        bool is_for_key = slot->written_key[copy] == key;
        atomic_thread_fence(memory_order_acquire);
        if (slot->version - version <= 2)
            return is_for_key;
    }
    return false;
}

void table_forget_writers(struct table table)
{
    for (size_t i = 0; i < table.capacity; i++)
        if (table.keys[i] != 0 && slot_at(table, i)->version & 1)
            slot_at(table, i)->version--;
}
