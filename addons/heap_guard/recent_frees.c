#include "addons/heap_guard/recent_frees.h"

#include "addons/heap_guard/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { RING_LIMIT = 256, RING_SEGMENTS = 8 };
#define NOT_YET UINT64_MAX

/* Only the times of segments are known, and order the frees of two threads. */
static struct free_ring {
    size_t segment_count; /* of all that it has started */
    uint32_t tid;
    _Atomic uint64_t ended_at; /* when its thread ended, or 0 */
    uint64_t lost_until;       /* the frees that it has dropped came before this time */
    uint64_t started_at[RING_SEGMENTS];
} rings[RING_LIMIT];
static struct recent_free (*entries)[RING_SEGMENTS][SEGMENT_ENTRIES];

SAFE_THREAD_LOCAL struct recent_free *recent_frees_cursor;
static SAFE_THREAD_LOCAL struct free_ring *own_ring;
static SAFE_THREAD_LOCAL bool has_claimed;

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
static void end_thread(void *unused)
{
    (void)unused;
    if (own_ring) {
        own_ring->ended_at = ++ticks;
        return;
    }
    lost_until = ++ticks;
    unseen_sources--;
}

bool recent_frees_prepare(void)
{
    void *pages = mmap(NULL, RING_LIMIT * sizeof *entries, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || pthread_key_create(&exit_key, end_thread) != 0)
        return false;
    entries = pages;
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
    oldest->segment_count = 0;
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
        own_ring = ring;
    } else {
        unseen_sources++;
    }
    pthread_setspecific(exit_key, rings);
}

static struct recent_free *segment_entries(const struct free_ring *ring, size_t segment)
{
    return entries[ring - rings][segment % RING_SEGMENTS];
}

static void start_segment(struct free_ring *ring)
{
    size_t segment = ring->segment_count;
    if (segment >= RING_SEGMENTS)
        ring->lost_until = ring->started_at[(segment + 1) % RING_SEGMENTS];
    uint64_t now = ++ticks; /* first, since it waits for all earlier stores */
    recent_frees_cursor = memset(segment_entries(ring, segment), 0, SEGMENT_SIZE);
    ring->started_at[segment % RING_SEGMENTS] = now;
    ring->segment_count++; /* last, since a crash may stop this thread anywhere */
}

void recent_frees_add(void *block, void *caller)
{
    if (!has_claimed)
        claim_ring();
    if (!own_ring || recent_frees_add_quickly(block, caller))
        return;
    start_segment(own_ring);
    *recent_frees_cursor++ = (struct recent_free){block, caller};
}

const struct recent_free *recent_frees_own_latest(void)
{
    return recent_frees_cursor ? recent_frees_cursor - 1 : NULL;
}

void recent_frees_distrust(void)
{
    unseen_sources++;
}

void recent_frees_keep_own_thread(void)
{
    for (size_t i = 0; i < ring_count(); i++) {
        if (&rings[i] == own_ring)
            rings[i].tid = host_tid();
        else if (rings[i].ended_at == 0)
            rings[i].ended_at = ++ticks;
    }
}

/* ---- Searching ---- */

static size_t oldest_segment(const struct free_ring *ring)
{
    return ring->segment_count > RING_SEGMENTS ? ring->segment_count - RING_SEGMENTS : 0;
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
    uint64_t before = ring->ended_at ? ring->ended_at : NOT_YET;
    for (size_t segment = ring->segment_count; segment-- > oldest_segment(ring);) {
        const struct recent_free *first = segment_entries(ring, segment);
        uint64_t after = ring->started_at[segment % RING_SEGMENTS];
        for (size_t i = SEGMENT_ENTRIES; i-- > 0;)
            if (first[i].block == block && &first[i] != except)
                return (struct dated_free){&first[i], after, before};
        before = after;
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
        for (size_t segment = oldest_segment(ring); segment < ring->segment_count; segment++) {
            const struct recent_free *first = segment_entries(ring, segment);
            for (const struct recent_free *at = first; at < first + SEGMENT_ENTRIES; at++)
                if (at->block)
                    visit(at->block, context);
        }
    }
}
