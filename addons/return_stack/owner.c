#include "addons/return_stack/owner.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct return_ring *_Atomic faultline_return_rings;
_Thread_local struct return_ring *faultline_own_ring __attribute__((tls_model("initial-exec")));

static _Thread_local bool has_claimed __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;
static bool has_exit_key;

/* Later destructors of the thread run without a ring. */
static void release(void *argument)
{
    struct return_ring *ring = argument;
    faultline_own_ring = NULL;
    ring->tid = 0;
}

static void keep_own_ring_only(void)
{
    for (struct return_ring *ring = faultline_return_rings; ring; ring = ring->next)
        ring->tid = ring == faultline_own_ring ? (pid_t)syscall(SYS_gettid) : 0;
}

__attribute__((constructor(101))) static void start(void)
{
    has_exit_key = pthread_key_create(&exit_key, release) == 0;
    pthread_atfork(NULL, NULL, keep_own_ring_only);
}

static struct return_ring *reuse_ring(int tid)
{
    for (struct return_ring *ring = faultline_return_rings; ring; ring = ring->next)
        if (ring->tid == 0 && atomic_compare_exchange_strong(&ring->tid, &(int){0}, tid))
            return ring;
    return NULL;
}

/* The inaccessible page below the ring stops an overflow from a stack that is mapped next to it. */
static struct return_ring *map_ring(int tid)
{
    size_t guard = (size_t)getpagesize(), size = guard + sizeof(struct return_ring);
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    mprotect(pages, guard, PROT_NONE);
    struct return_ring *ring = (struct return_ring *)(pages + guard);
    ring->tid = tid;
    ring->next = faultline_return_rings;
    while (!atomic_compare_exchange_weak(&faultline_return_rings, &ring->next, ring)) {
    }
    return ring;
}

struct return_ring *faultline_claim_ring(void)
{
    if (has_claimed || !has_exit_key)
        return NULL;
    has_claimed = true;
    int saved_errno = errno, tid = (pid_t)syscall(SYS_gettid);
    struct return_ring *ring = reuse_ring(tid);
    if (!ring)
        ring = map_ring(tid);
    if (ring) {
        memset(ring->entries, 0, sizeof ring->entries);
        pthread_setspecific(exit_key, ring);
    }
    errno = saved_errno;
    return faultline_own_ring = ring;
}
