#include "handler/walk/thread_stack.h"

#include "base/memory.h"
#include "handler/kernel.h"

#include <pthread.h>
#include <sys/auxv.h>

#define CHECK_LIMIT (16 * MIB) /* an sp further from the known part is taken to be elsewhere */

static uintptr_t main_stack_top, main_thread; /* the second is 0 if unknown */

void thread_stack_prepare(void)
{
    main_stack_top = getauxval(AT_RANDOM);
    if (kernel_tid() == getpid())
        main_thread = (uintptr_t)pthread_self();
}

/* The C library puts a thread's control block above its stack, except for the main thread's. */
static uintptr_t find_top(void)
{
    uintptr_t self = (uintptr_t)pthread_self();
    bool is_main = main_thread ? self == main_thread : kernel_tid() == getpid();
    return is_main ? main_stack_top : self;
}

/* An sp is on the thread's own stack if no guard page or hole lies between it and the top. */
static struct range extend_to(struct range known, uintptr_t page)
{
    struct thread_state *state = thread_state();
    if (known.end == 0)
        known.start = known.end = find_top();
    if (page <= state->gap_below_stack || page >= known.start || known.start - page > CHECK_LIMIT)
        return known;
    size_t size = (size_t)known.start - page;
    size_t readable = memory_readable_size(&(struct memory_probe){0}, page, size);
    if (readable < size) {
        state->gap_below_stack = page + readable;
        return known;
    }
    known.start = page;
    state->checked_stack_end = (uintptr_t)known.end;
    state->checked_stack_start = page;
    return known;
}

struct range thread_stack_around(uintptr_t sp)
{
    uintptr_t page = ALIGN_DOWN(sp, MEMORY_PAGE);
    struct range known = extend_to(thread_stack_known(), page);
    return range_contains(known, sp) ? known : (struct range){page, page + MEMORY_PAGE};
}
