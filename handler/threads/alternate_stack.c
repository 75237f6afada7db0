#include "handler/threads/alternate_stack.h"

#include "base/macros.h"
#include "handler/kernel.h"
#include "handler/threads/thread_state.h"

#include <sys/mman.h>

/* With its entry in the pool, a stack takes less than 64 KiB. */
#define MAPPING_SIZE (60 * KIB)
#define LARGEST_GUARD (16 * KIB)

/* A guard page costs two of the process's limited mappings, so only the stacks of the first slabs
 * have one. Those are also the only ones that stay mapped when their thread has ended. */
enum { SLAB_STACKS = 32, GUARDED_SLABS = 8 };

struct slab {
    atomic_uint taken; /* a bit for each stack */
    size_t number;
    struct slab *_Atomic next;
    struct alternate_stack stacks[SLAB_STACKS];
};

static struct slab first_slab;
static struct slab *_Atomic first_with_room = &first_slab; /* a hint */
static atomic_size_t slab_count = 1;

/* With the flags of a thread's stack, which a sandbox that allows threads lets through. */
static void *map(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct slab *next_of(struct slab *slab)
{
    struct slab *next = slab->next ? NULL : map(sizeof *next);
    if (next) {
        next->number = slab->number + 1;
        if (atomic_compare_exchange_strong(&slab->next, &(struct slab *){NULL}, next))
            slab_count++;
        else
            munmap(next, sizeof *next);
    }
    return slab->next;
}

static struct alternate_stack *take_entry(void)
{
    for (struct slab *slab = first_with_room, *next; slab; slab = next) {
        for (unsigned free; (free = ~slab->taken) != 0;) {
            unsigned index = (unsigned)__builtin_ctz(free);
            if (atomic_fetch_or(&slab->taken, 1U << index) & 1U << index)
                continue;
            slab->stacks[index].slab = slab;
            return &slab->stacks[index];
        }
        if ((next = next_of(slab)) != NULL)
            atomic_compare_exchange_strong(&first_with_room, &(struct slab *){slab}, next);
    }
    return NULL;
}

/* It is left out of every stack, so that all have one size. */
static size_t guard_size(void)
{
    size_t page = (size_t)getpagesize();
    return page <= LARGEST_GUARD ? page : 0;
}

struct alternate_stack *alternate_stack_take(bool needs_memory)
{
    struct alternate_stack *stack = take_entry();
    if (!stack || !needs_memory || stack->memory)
        return stack;
    stack->memory = map(MAPPING_SIZE);
    if (!stack->memory) {
        alternate_stack_give_back(stack);
        return NULL;
    }
    if (stack->slab->number < GUARDED_SLABS && guard_size() > 0)
        mprotect(stack->memory, guard_size(), PROT_NONE);
    return stack;
}

static void free_entry(struct alternate_stack *stack)
{
    struct slab *slab = stack->slab;
    stack->tid = 0;
    slab->taken &= ~(1U << (stack - slab->stacks));
    if (slab->number < first_with_room->number)
        first_with_room = slab;
}

void alternate_stack_give_back(struct alternate_stack *stack)
{
    if (stack->slab->number >= GUARDED_SLABS && stack->memory) {
        munmap(stack->memory, MAPPING_SIZE);
        stack->memory = NULL;
    }
    free_entry(stack);
}

/* The bare system call: this runs before a sanitizer has set the new thread up. */
static bool swap(const stack_t *wanted, stack_t *before)
{
    return native_syscall(SYS_sigaltstack, (long)wanted, (long)before, 0, 0) == 0;
}

static stack_t own_stack(void)
{
    return (stack_t){.ss_sp = thread_state()->alternate_stack,
                     .ss_size = MAPPING_SIZE - guard_size()};
}

void alternate_stack_install(struct alternate_stack *stack)
{
    thread_state()->alternate_stack = stack->memory + guard_size();
    stack_t ours = own_stack(), before;
    if (swap(&ours, &before) && !(before.ss_flags & SS_DISABLE))
        swap(&before, NULL);
}

void alternate_stack_enable(void)
{
    stack_t ours = own_stack();
    swap(&ours, NULL);
}

bool alternate_stack_uninstall(void)
{
    void *ours = thread_state()->alternate_stack;
    stack_t before;
    if (!ours)
        return true;
    if (!swap(&(stack_t){.ss_flags = SS_DISABLE}, &before))
        return false;
    if (!(before.ss_flags & SS_DISABLE) && before.ss_sp != ours)
        swap(&before, NULL);
    thread_state()->alternate_stack = NULL;
    return true;
}

void alternate_stack_after_fork(void)
{
    const struct alternate_stack *own = thread_state()->pool_entry;
    for (struct slab *slab = &first_slab; slab; slab = slab->next) {
        for (struct alternate_stack *at = slab->stacks; at < slab->stacks + SLAB_STACKS; at++) {
            if (at == own)
                at->tid = (unsigned)thread_id();
            else if (at->tid != 0)
                free_entry(at);
        }
    }
}

size_t alternate_stack_count(void)
{
    return slab_count * SLAB_STACKS;
}

void alternate_stack_list_threads(void (*visit)(void *argument, uint32_t tid), void *argument)
{
    for (struct slab *slab = &first_slab; slab; slab = slab->next) {
        for (size_t i = 0; i < SLAB_STACKS; i++) {
            uint32_t tid = slab->stacks[i].tid;
            if (tid != 0)
                visit(argument, tid);
        }
    }
}
