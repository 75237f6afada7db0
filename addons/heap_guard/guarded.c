#include "addons/heap_guard/guarded.h"

#include "addons/heap_guard/host.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MALLOC_ALIGNMENT = 16,
    START_SHARE = 4,   /* underflows are the rarer bug, so one block in this many looks for them */
    PLACE_LIMIT = 256, /* a process goes on after any number of errors, but reports no more */
    CALLER_SEARCH_LIMIT = 24,
};

static struct guard_options options;

/* What this thread is about to have reported. */
static SAFE_THREAD_LOCAL struct pending {
    struct heap_error error;
    const struct slot *slot; /* NULL if there is nothing */
    unsigned generation;
} pending;

/* The overflow that this thread was last let go on with. */
static SAFE_THREAD_LOCAL struct overrun {
    const struct slot *origin; /* NULL if there is none */
    unsigned generation;
    uintptr_t place, reached;
} overrun;

bool guarded_prepare(const struct guard_options *chosen)
{
    options = *chosen;
    return slots_create(options.slots);
}

/* ---- Findings ---- */

static void note_finding(enum heap_error_kind kind, const struct slot *slot, const char *address,
                         bool goes_on)
{
    pending = (struct pending){
        {kind, (uintptr_t)slot->block, slot->size, address - slot->block, true, goes_on},
        slot,
        slot->generation};
}

struct heap_error guarded_pending_error(void)
{
    return pending.error;
}

bool guarded_recall(struct heap_finding *finding)
{
    const struct slot *slot = pending.slot;
    if (!slot)
        return false;
    finding->error = pending.error;
    trace_export(&slot->allocated, &finding->allocated);
    trace_export(&slot->freed, &finding->freed);
    atomic_thread_fence(memory_order_acquire);
    if (slot->generation != pending.generation) /* the stacks are those of a later block */
        finding->allocated.count = finding->freed.count = 0;
    return true;
}

void guarded_forget(void)
{
    pending = (struct pending){0};
}

static bool is_new_place(uintptr_t place)
{
    static _Atomic uintptr_t places[PLACE_LIMIT];
    for (size_t i = 0; i < PLACE_LIMIT; i++) {
        uintptr_t known = 0;
        if (atomic_compare_exchange_strong(&places[i], &known, place | !place))
            return true;
        if (known == (place | !place))
            break;
    }
    return false;
}

static uintptr_t hash_trace(const struct trace *trace, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < MIN(trace->count, depth); i++)
        hash = (hash ^ (uintptr_t)trace->pcs[trace->first + i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (uintptr_t)(hash ^ hash >> 32);
}

/* ---- Allocating and freeing ---- */

/* With every block guarded, someone is reproducing a bug, and each run should give the same. */
static bool goes_at_start(const struct trace *allocated)
{
    static atomic_uchar blocks_by_stack[1 << 16];
    if (options.side != SIDE_MIXED)
        return options.side == SIDE_START;
    if (options.rate > 1)
        return sampler_random() % START_SHARE == 0;
    size_t stack = hash_trace(allocated, RELATED_FRAME_LIMIT) % COUNT(blocks_by_stack);
    return blocks_by_stack[stack]++ % START_SHARE == START_SHARE - 1;
}

static void *allocate(size_t size, size_t alignment)
{
    struct slot *slot = slots_acquire(size, alignment);
    if (!slot)
        return NULL;
    slot->generation++;
    host_trace(&slot->allocated);
    slot->freed.count = 0;
    if (!slot_place(slot, size, alignment, goes_at_start(&slot->allocated)))
        return NULL;
    slot->state = SLOT_LIVE;
    return slot->block;
}

void *guarded_allocate(size_t size, size_t alignment)
{
    if (!sampler_chooses() || (alignment & (alignment - 1)) != 0)
        return NULL;
    int saved_errno = errno;
    void *block = allocate(size, MAX(alignment, MALLOC_ALIGNMENT));
    errno = saved_errno;
    return block;
}

static _Noreturn void refuse_free(const struct slot *slot, const char *pointer)
{
    if (slot->state != SLOT_UNUSED)
        note_finding(pointer == slot->block ? HEAP_DOUBLE_FREE : HEAP_INVALID_FREE, slot, pointer,
                     false);
    abort();
}

static bool is_live_block(const struct slot *slot, const void *pointer)
{
    return slot->state == SLOT_LIVE && pointer == slot->block;
}

size_t guarded_size(const void *pointer)
{
    const struct slot *slot = slots_find(pointer);
    return is_live_block(slot, pointer) ? slot->size : 0;
}

size_t guarded_size_before_free(const void *pointer)
{
    const struct slot *slot = slots_find(pointer);
    if (!is_live_block(slot, pointer))
        refuse_free(slot, pointer);
    return slot->size;
}

/* The writer is unknown, so the place is that of the allocation, with room for its wrappers. */
static void check_padding(const struct slot *slot)
{
    const char *damage = slot->was_opened ? NULL : slot_find_damage(slot);
    if (!damage || (!options.is_fatal && !is_new_place(hash_trace(&slot->allocated, 3))))
        return;
    note_finding(HEAP_DAMAGED_PADDING, slot, damage, !options.is_fatal);
    if (options.is_fatal)
        abort();
    host->report();
    guarded_forget();
}

void guarded_free(void *pointer)
{
    int saved_errno = errno;
    struct slot *slot = slots_find(pointer);
    if (pointer != slot->block ||
        !atomic_compare_exchange_strong(&slot->state, &(enum slot_state){SLOT_LIVE}, SLOT_BUSY))
        refuse_free(slot, pointer);
    check_padding(slot);
    host_trace(&slot->freed);
    slot_release(slot);
    errno = saved_errno;
}

/* ---- Faults ---- */

/* The instruction, unless it is in a function such as memcpy(): then the call of that. */
static uintptr_t find_place(uintptr_t pc)
{
    struct range libc = host_find_libc();
    if (!range_contains(libc, pc))
        return pc;
    void *addresses[CALLER_SEARCH_LIMIT];
    bool is_whole;
    size_t count = host->backtrace(addresses, COUNT(addresses), &is_whole), i = 0;
    while (i < count && (uintptr_t)addresses[i] != pc)
        i++;
    while (i < count && range_contains(libc, (uintptr_t)addresses[i]))
        i++;
    return i < count ? (uintptr_t)addresses[i] : pc;
}

/* String functions read whole vectors, which can begin before the string. */
static const char *first_bad_byte(const struct slot *slot, const char *address, uintptr_t pc)
{
    bool is_just_before = address < slot->block && slot->block - address < 64;
    return is_just_before && slot_is_in_block_pages(slot, address) &&
                   range_contains(host_find_libc(), pc)
               ? slot->block
               : address;
}

/* Whether the code that overflowed another block has come this far, perhaps through this slot's. */
static bool continues_overrun(const struct slot *slot, uintptr_t address, uintptr_t place)
{
    uintptr_t distance = MAX(address, overrun.reached) - MIN(address, overrun.reached);
    return overrun.origin && overrun.origin != slot &&
           overrun.origin->generation == overrun.generation && overrun.place == place &&
           distance <= slot->size + MAX(GUARD_SIZE, (size_t)getpagesize());
}

enum heap_verdict guarded_on_fault(uintptr_t fault_address, uintptr_t pc)
{
    const char *address = (const char *)fault_address;
    if (!slots_contain(address) || slots_contain((const void *)pc))
        return HEAP_NOT_GUARDED;
    struct slot *slot = slots_find(address);
    enum slot_state state = slot->state;
    bool is_in_pages = slot_is_in_block_pages(slot, address);
    /* A program may protect the pages of its own block, and handle the faults. */
    if (state == SLOT_LIVE && is_in_pages)
        return HEAP_NOT_GUARDED;

    uintptr_t place = find_place(pc);
    if (continues_overrun(slot, fault_address, place))
        note_finding(HEAP_OVERFLOW, overrun.origin, address, false);
    else if (state != SLOT_UNUSED)
        note_finding(is_in_pages ? HEAP_USE_AFTER_FREE : HEAP_OVERFLOW, slot,
                     first_bad_byte(slot, address, pc), false);
    else
        return HEAP_NOT_GUARDED;
    /* An overflow that has passed all the blocks may have no end. */
    if (options.is_fatal || state == SLOT_UNUSED || !slot_open(slot, address))
        return HEAP_REPORT_AND_DIE;
    if (pending.error.kind == HEAP_OVERFLOW)
        overrun = (struct overrun){pending.slot, pending.generation, place, fault_address};
    pending.error.went_on = true;
    if (is_new_place(place))
        return HEAP_REPORT_AND_GO_ON;
    guarded_forget();
    return HEAP_GO_ON;
}
