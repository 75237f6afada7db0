#include "base/arena.h"

#include "base/macros.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, FIRST_CAPACITY = 8 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

static void *map_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static void unmap_pages(void *pages, size_t size)
{
    munmap(pages, size);
}

const struct arena_supplier arena_pages = {map_pages, unmap_pages, 1 * MIB};

static char *add_block(struct arena *arena, size_t size)
{
    size += sizeof(struct arena_block);
    struct arena_block *block = arena->supplier->acquire(size);
    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    block->older = arena->blocks;
    block->size = size;
    arena->blocks = block;
    return block->bytes;
}

void arena_lend(struct arena *arena, void *memory, size_t size)
{
    arena->next = memory;
    arena->end = arena->next + size;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) {
        arena->exhausted = true;
        return NULL;
    }
    total = ALIGN_UP(MAX(total, 1), ALIGNMENT);
    if (!arena->next || total > (size_t)(arena->end - arena->next)) {
        if (total > arena->supplier->block_size / 4)
            return add_block(arena, total);
        char *block = add_block(arena, arena->supplier->block_size);
        if (!block)
            return NULL;
        arena_lend(arena, block, arena->supplier->block_size);
    }
    arena->next += total;
    return arena->next - total;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = arena_allocate(arena, length + 1, 1);
    return copy && length > 0 ? memcpy(copy, bytes, length) : copy;
}

void *arena_resize(struct arena *arena, void *memory, size_t old_size, size_t new_size)
{
    char *start = memory;
    if (start && start + ALIGN_UP(MAX(old_size, 1), ALIGNMENT) == arena->next &&
        new_size < SIZE_MAX / 2 && ALIGN_UP(new_size, ALIGNMENT) <= (size_t)(arena->end - start)) {
        arena->next = start + ALIGN_UP(MAX(new_size, 1), ALIGNMENT);
        return memory;
    }
    if (start && new_size <= old_size)
        return memory;
    void *moved = arena_allocate(arena, new_size, 1);
    return moved && start ? memcpy(moved, start, old_size) : moved;
}

void *arena_extend(struct arena *arena, void *array, size_t count, size_t size)
{
    /* Capacities are powers of two, so the count tells when the array is full. */
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full) {
        memset((char *)array + count * size, 0, size);
        return array;
    }
    void *grown = arena_allocate(arena, MAX(count * 2, FIRST_CAPACITY), size);
    return grown && count > 0 ? memcpy(grown, array, count * size) : grown;
}

void arena_release(struct arena *arena)
{
    /* The arena may itself live in one of its blocks. */
    struct arena emptied = *arena;
    *arena = (struct arena){.supplier = emptied.supplier};
    while (emptied.blocks) {
        struct arena_block *block = emptied.blocks;
        emptied.blocks = block->older;
        emptied.supplier->release(block, block->size);
    }
}
