#include "addons/heap_guard/recent_frees.h"

#include "addons/heap_guard/host.h"

#include <pthread.h>
#include <sys/mman.h>

enum { RING_LIMIT = 256 };
#define NOT_YET UINT64_MAX

static const struct free_ring no_ring;
SAFE_THREAD_LOCAL struct free_ring *own_free_ring = (struct free_ring *)&no_ring;
static SAFE_THREAD_LOCAL bool has_claimed;

static struct free_ring *_Atomic rings;
static atomic_size_t claims;
static pthread_key_t exit_key;

/* Ticks whenever a segment starts or a thread ends. */
static _Atomic uint64_t ticks = 1;
static _Atomic uint64_t lost_until; /* as in a ring, for rings that have been used again */
static atomic_int unseen_sources;   /* of frees: mostly threads that have no ring */

static size_t ring_count(void)
{
    size_t count = claims;
    return MIN(count, RING_LIMIT);
}

/* The thread's last destructors go on using the ring, which is the last to be used again. */
static void end_thread(void *ring)
{
    if (ring != &no_ring) {
        ((struct free_ring *)ring)->ended_at = ++ticks;
        return;
    }
    lost_until = ++ticks;
    unseen_sources--;
}

bool recent_frees_prepare(void)
{
    void *pages = mmap(NULL, RING_LIMIT * sizeof *rings, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || pthread_key_create(&exit_key, end_thread) != 0)
        return false;
    rings = pages;
    return true;
}

static struct free_ring *reuse_oldest_ring(void)
{
    struct free_ring *oldest = NULL;
    uint64_t ended_at = NOT_YET;
    for (struct free_ring *ring = rings; ring < rings + RING_LIMIT; ring++) {
        uint64_t time = ring->ended_at;
        if (time != 0 && time < ended_at) {
            oldest = ring;
            ended_at = time;
        }
    }
    if (!oldest || !atomic_compare_exchange_strong(&oldest->ended_at, &ended_at, 0))
        return NULL;
    for (uint64_t known = lost_until; known < ended_at;)
        if (atomic_compare_exchange_weak(&lost_until, &known, ended_at))
            break;
    oldest->count = 0;
    oldest->lost_until = 0;
    return oldest;
}

static void claim_ring(void)
{
    has_claimed = true;
    size_t index = claims++;
    struct free_ring *ring = index < RING_LIMIT ? &rings[index] : reuse_oldest_ring();
    if (ring) {
        ring->tid = host_tid();
        own_free_ring = ring;
    } else {
        unseen_sources++;
    }
    pthread_setspecific(exit_key, own_free_ring);
}

void recent_frees_add(void *block, void *caller)
{
    if (!has_claimed)
        claim_ring();
    struct free_ring *ring = own_free_ring;
    if (ring == &no_ring || recent_frees_add_quickly(block, caller))
        return;
    size_t segment = ring->count / SEGMENT_SIZE;
    if (segment >= RING_SEGMENTS)
        ring->lost_until = ring->started_at[(segment + 1) % RING_SEGMENTS];
    ring->started_at[segment % RING_SEGMENTS] = ++ticks;
    ring->entries[ring->count++ % RING_SIZE] = (struct recent_free){block, caller};
}

const struct recent_free *recent_frees_own_latest(void)
{
    const struct free_ring *ring = own_free_ring;
    return ring->count > 0 ? &ring->entries[(ring->count - 1) % RING_SIZE] : NULL;
}

void recent_frees_withdraw(uintptr_t block)
{
    struct recent_free *latest = (struct recent_free *)recent_frees_own_latest();
    if (latest && (uintptr_t)latest->block == block)
        latest->block = NULL;
}

void recent_frees_distrust(void)
{
    unseen_sources++;
}

void recent_frees_keep_own_thread(void)
{
    for (size_t i = 0; i < ring_count(); i++) {
        if (&rings[i] == own_free_ring)
            rings[i].tid = host_tid();
        else if (rings[i].ended_at == 0)
            rings[i].ended_at = ++ticks;
    }
}

/* ---- Searching ---- */

/* The position of the oldest entry whose segment is whole. */
static size_t oldest_position(const struct free_ring *ring)
{
    size_t end = ALIGN_UP(ring->count, SEGMENT_SIZE);
    return end > RING_SIZE ? end - RING_SIZE : 0;
}

/* A free happened between two ticks. */
struct dated_free {
    const struct recent_free *entry; /* NULL if there is none */
    uint64_t after, before;
};

/* If the ring has no such free, `before` is the time up to which it may have dropped one. */
static struct dated_free find_in_ring(const struct free_ring *ring, const void *block,
                                      const struct recent_free *except)
{
    for (size_t position = ring->count; position-- > oldest_position(ring);) {
        const struct recent_free *entry = &ring->entries[position % RING_SIZE];
        if (entry->block != block || entry == except)
            continue;
        size_t segment = position / SEGMENT_SIZE;
        uint64_t ring_end = ring->ended_at ? ring->ended_at : NOT_YET;
        bool is_last = segment == (ring->count - 1) / SEGMENT_SIZE;
        return (struct dated_free){entry, ring->started_at[segment % RING_SEGMENTS],
                                   is_last ? ring_end
                                           : ring->started_at[(segment + 1) % RING_SEGMENTS]};
    }
    return (struct dated_free){.before = ring->lost_until};
}

bool recent_frees_find(const void *block, const struct recent_free *except,
                       struct found_free *found)
{
    struct dated_free latest = {.before = lost_until};
    uint64_t others_before = 0;
    for (size_t i = 0; i < ring_count(); i++) {
        struct dated_free candidate = find_in_ring(&rings[i], block, except);
        bool is_later = candidate.after > latest.after;
        others_before = MAX(others_before, is_later ? latest.before : candidate.before);
        if (is_later) {
            latest = candidate;
            *found = (struct found_free){*candidate.entry, rings[i].tid};
        }
    }
    return latest.entry && others_before <= latest.after && unseen_sources == 0;
}

bool recent_frees_are_complete(void)
{
    for (size_t i = 0; i < ring_count(); i++)
        if (rings[i].lost_until != 0)
            return false;
    return lost_until == 0 && unseen_sources == 0;
}

void recent_frees_visit(void (*visit)(void *block, void *context), void *context)
{
    for (size_t i = 0; i < ring_count(); i++) {
        const struct free_ring *ring = &rings[i];
        for (size_t position = oldest_position(ring); position < ring->count; position++)
            if (ring->entries[position % RING_SIZE].block)
                visit(ring->entries[position % RING_SIZE].block, context);
    }
}
