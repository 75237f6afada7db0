#include "addons/heap_guard/explain.h"

#include "addons/heap_guard/host.h"
#include "addons/heap_guard/mapped_frees.h"
#include "addons/heap_guard/recent_frees.h"

#include <stdlib.h>
#include <string.h>

#define NULL_REGION (64 * KIB)

/* The second word of each block in a thread's cache of free blocks, or 0 if there is no cache. */
static uintptr_t free_mark;

void explain_prepare(void)
{
    uintptr_t *block = calloc(2, sizeof *block), address = (uintptr_t)block;
    free(block);
    host->read(address + sizeof free_mark, &free_mark, sizeof free_mark);
}

/* 0 if it cannot be read. */
static uintptr_t read_word(uintptr_t address)
{
    uintptr_t word;
    return host->read(address, &word, sizeof word) ? word : 0;
}

static bool contains(const uint64_t *values, size_t count, uintptr_t value)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] == value)
            return true;
    return false;
}

static bool name_freer(const void *block, const struct recent_free *except,
                       struct heap_finding *finding)
{
    struct found_free found;
    if (!recent_frees_find(block, except, &found))
        return false;
    finding->error.block = (uintptr_t)block;
    finding->freed = (struct addon_stack){found.tid, 1, .pcs = {found.entry.caller}};
    return true;
}

/* The call of free() that the thread has crashed in, or NULL. */
static const struct recent_free *find_current_free(const struct heap_crash *crash)
{
    const struct recent_free *latest = recent_frees_own_latest();
    bool is_on_stack = latest && contains(crash->pcs, crash->pc_count, (uintptr_t)latest->caller);
    return is_on_stack && latest->block ? latest : NULL;
}

/* ---- A double free that glibc has caught ---- */

static uintptr_t chunk_size(uintptr_t chunk)
{
    return read_word(chunk + sizeof(size_t)) & ~(uintptr_t)CHUNK_FLAGS;
}

/* A free chunk, perhaps merged with others, has its size at both ends. */
static bool is_in_free_chunk(const void *block)
{
    uintptr_t chunk = (uintptr_t)block - CHUNK_HEADER_SIZE, size = chunk_size(chunk);
    uintptr_t free_size = read_word(chunk + size);
    return size > 0 && free_size >= size && chunk_size(chunk + size - free_size) >= free_size;
}

/* glibc also says "(!prev)" of a live block that has overflowed into the next one's header. */
static bool is_double_free(const char *message, const void *block)
{
    return strstr(message, "double free detected") || strstr(message, "corruption (fasttop)") ||
           strstr(message, "corruption (top)") ||
           (strstr(message, "corruption (!prev)") && is_in_free_chunk(block));
}

/* The block is free, so nobody has allocated it since its latest free. */
static bool explain_abort(const struct heap_crash *crash, struct heap_finding *finding)
{
    const struct recent_free *current = find_current_free(crash);
    finding->error.kind = HEAP_DOUBLE_FREE;
    return current && is_double_free(crash->abort_message, current->block) &&
           name_freer(current->block, current, finding);
}

/* ---- A block that is no longer mapped ---- */

static bool explain_unmapped(const struct heap_crash *crash, struct heap_finding *finding)
{
    if (!crash->is_unmapped || !mapped_frees_find(crash->address, finding))
        return false;
    const struct recent_free *current = find_current_free(crash);
    bool is_freed_again = current && (uintptr_t)current->block == finding->error.block;
    finding->error.kind = is_freed_again ? HEAP_DOUBLE_FREE : HEAP_USE_AFTER_FREE;
    if (is_freed_again)
        finding->error.offset = 0;
    return finding->error.offset >= 0;
}

/* ---- A pointer that was read from a freed block ---- */

/* glibc overwrites the first two words of a block that it caches, with values that are not valid
 * pointers. A program that follows one has read it from a freed block. */
struct suspects {
    const struct heap_crash *crash;
    bool must_be_in_register;
    void *block; /* the first */
    size_t offset;
    bool are_several;
};

static bool led_to_fault(const struct heap_crash *crash, uintptr_t value)
{
    return value >= NULL_REGION && crash->address >= value && crash->address - value < MEMORY_PAGE;
}

static void examine(void *block, void *context)
{
    struct suspects *suspects = context;
    const struct heap_crash *crash = suspects->crash;
    uintptr_t words[2];
    if ((suspects->must_be_in_register &&
         !contains(crash->registers, crash->register_count, (uintptr_t)block)) ||
        !host->read((uintptr_t)block, words, sizeof words) || words[1] != free_mark)
        return;
    for (size_t i = 0; i < COUNT(words); i++) {
        if (!led_to_fault(crash, words[i]))
            continue;
        suspects->are_several |= suspects->block && suspects->block != block;
        suspects->block = block;
        suspects->offset = i * sizeof *words;
    }
}

/* Other blocks can hold the same value. So the block must be the only one that does, and if some
 * frees are no longer known, the thread must also have its address at hand. */
static bool explain_freed_value(const struct heap_crash *crash, struct heap_finding *finding)
{
    struct suspects all = {crash}, at_hand = {crash, true};
    if (free_mark == 0)
        return false;
    recent_frees_visit(examine, &all);
    if (!all.block || all.are_several)
        return false;
    recent_frees_visit(examine, &at_hand);
    finding->error.kind = HEAP_FREED_VALUE;
    finding->error.offset = (int64_t)all.offset;
    return (at_hand.block || recent_frees_are_complete()) && name_freer(all.block, NULL, finding);
}

bool explain_crash(const struct heap_crash *crash, struct heap_finding *finding)
{
    *finding = (struct heap_finding){0};
    if (!crash->is_memory_fault)
        return explain_abort(crash, finding);
    return explain_unmapped(crash, finding) || explain_freed_value(crash, finding);
}
