/* What -finstrument-functions calls at the start and the end of every function, inlined or not.
 * Each module links its own copy, since a call through the PLT would cost as much as the work.
 *
 * longjmp() and some exceptions skip the second hook. Each entry has its sp, so those of abandoned
 * calls are recognized by lying below the stack. */
#include "addons/return_stack/owner.h"

#include "base/macros.h"

#include <signal.h>
#include <stdbool.h>

void __cyg_profile_func_enter(void *function, void *return_address);
void __cyg_profile_func_exit(void *function, void *return_address);

static inline void pop(struct return_ring *ring)
{
    ring->top -= (uint32_t)sizeof(struct return_entry);
}

/* A signal handler may push and pop between any two of these stores. It overwrites the entry until
 * the top has moved, and reads the entry's sp afterwards, so sp is stored both before and after. */
static inline void push(struct return_ring *ring, void *function, void *return_address, void *pc,
                        uintptr_t sp)
{
    uint32_t position = ring->top + (uint32_t)sizeof(struct return_entry);
    volatile struct return_entry *entry = return_ring_slot(ring, position);
    entry->sp = sp;
    *(volatile uint32_t *)&ring->top = position;
    entry->sp = sp;
    entry->position = position;
    entry->return_address = (uintptr_t)return_address;
    entry->function = (uintptr_t)function;
    entry->pc = (uintptr_t)pc;
}

static void drop_between(struct return_ring *ring, uintptr_t floor, uintptr_t sp)
{
    for (const struct return_entry *newest;
         (newest = return_ring_entry(ring, 0)) && newest->sp < sp && newest->sp >= floor;)
        pop(ring);
}

/* A signal's own stack may lie above the one it interrupted, whose calls are not abandoned. The
 * kernel is asked only when sp is above every call in the ring. */
static uintptr_t find_stack_floor(const struct return_ring *ring, uintptr_t sp)
{
    const struct return_entry *entry;
    int age = 0;
    for (; (entry = return_ring_entry(ring, age)); age++)
        if (entry->sp >= sp)
            return 0;
    stack_t alternate;
    bool is_on_alternate =
        age > 0 && sigaltstack(NULL, &alternate) == 0 && (alternate.ss_flags & SS_ONSTACK);
    return is_on_alternate ? (uintptr_t)alternate.ss_sp : 0;
}

/* An entry with this very sp is the host of an inlined function, or else was abandoned. */
static void drop_at(struct return_ring *ring, void *return_address, void *pc, uintptr_t sp)
{
    int abandoned = 0;
    const struct return_entry *entry;
    for (int age = 0; (entry = return_ring_entry(ring, age)) && entry->sp == sp; age++)
        if (entry->return_address != (uintptr_t)return_address || entry->pc == (uintptr_t)pc)
            abandoned = age + 1;
    while (abandoned-- > 0)
        pop(ring);
}

/* Such a function needs no entry, unless its exit hook could be mistaken for its host's. */
static bool is_inlined(const struct return_ring *ring, void *function, void *return_address,
                       uintptr_t sp)
{
    const struct return_entry *host = return_ring_entry(ring, 0);
    return host && host->sp == sp && host->return_address == (uintptr_t)return_address &&
           host->function != (uintptr_t)function;
}

__attribute__((noinline)) static void enter_slowly(void *function, void *return_address, void *pc,
                                                   uintptr_t sp)
{
    struct return_ring *ring = faultline_own_ring ? faultline_own_ring : faultline_claim_ring();
    if (!ring)
        return;
    drop_between(ring, find_stack_floor(ring, sp), sp);
    drop_at(ring, return_address, pc, sp);
    if (!is_inlined(ring, function, return_address, sp))
        push(ring, function, return_address, pc, sp);
}

void __cyg_profile_func_enter(void *function, void *return_address)
{
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    struct return_ring *ring = faultline_own_ring;
    if (LIKELY(ring && return_ring_slot(ring, ring->top)->sp > sp))
        push(ring, function, return_address, __builtin_return_address(0), sp);
    else if (!ring || !is_inlined(ring, function, return_address, sp))
        enter_slowly(function, return_address, __builtin_return_address(0), sp);
}

static inline bool pop_own(struct return_ring *ring, void *function)
{
    bool is_own = return_ring_slot(ring, ring->top)->function == (uintptr_t)function;
    if (LIKELY(is_own))
        pop(ring);
    return is_own;
}

void __cyg_profile_func_exit(void *function, void *return_address)
{
    struct return_ring *ring = faultline_own_ring;
    if (!ring || pop_own(ring, function))
        return;
    drop_between(ring, 0, (uintptr_t)__builtin_dwarf_cfa());
    /* A compiler may jump here once it has undone the frame, whose entry has then just gone. */
    if (__builtin_return_address(0) != return_address)
        pop_own(ring, function);
}
