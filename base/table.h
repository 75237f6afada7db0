/* A keyed table that threads and signal handlers may write at once, and that can be read at
 * any instant: a slot has two copies, and a writer that is stopped halfway has spoilt only the
 * spare. Nobody ever waits. It holds no pointers, so it can live in a file. Async-signal-safe. */
#ifndef FAULTLINE_BASE_TABLE_H
#define FAULTLINE_BASE_TABLE_H

#include <faultline/error.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    _Alignas(64) atomic_uint version; /* odd during a write; bit 1 selects the current copy */
    atomic_uintptr_t written_key[2];
    char copies[];
};

/* The storage, which starts zeroed. */
#define TABLE_OF(type, count)                                                                      \
    struct {                                                                                       \
        atomic_uintptr_t keys[count];                                                              \
        struct {                                                                                   \
            _Alignas(64) char head[offsetof(struct table_slot, copies)];                           \
            type copies[2];                                                                        \
        } slots[count];                                                                            \
    }

struct table {
    atomic_uintptr_t *keys; /* 0 for a free slot */
    char *slots;
    size_t capacity, slot_size, value_size;
    atomic_int *key_count; /* NULL for a small table */
};

/* A small table has up to 64 slots, which it fills in order. A large one has a power of two, and
 * takes keys for only half of them, so that each finds room among the few where it may lie. */
enum { TABLE_SLOTS_PER_KEY = 2 };

#define TABLE_IN(storage) LARGE_TABLE_IN(storage, NULL)
#define LARGE_TABLE_IN(storage, key_count)                                                         \
    ((struct table){(storage).keys, (char *)(storage).slots,                                       \
                    sizeof(storage).keys / sizeof *(storage).keys, sizeof *(storage).slots,        \
                    sizeof *(storage).slots->copies, key_count})

uintptr_t table_key(const char *name, size_t length);

/* Stores the first `size` bytes of a value. `key` is not 0. */
enum faultline_status table_set(struct table table, uintptr_t key, const void *value, size_t size);
enum faultline_status table_remove(struct table table, uintptr_t key);

/* Fails if that slot is free. */
bool table_read(struct table table, size_t index, void *value);

/* In the child of a fork(), where writers that were halfway no longer exist. */
void table_forget_writers(struct table table);

#endif
