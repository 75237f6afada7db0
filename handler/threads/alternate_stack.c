#include "handler/threads/alternate_stack.h"

#include "base/macros.h"
#include "handler/kernel.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* Earlier handlers run on it too, and the JVM's is deep. Only the pages that are used cost memory.
 * Stacks come in slabs so that they do not use up the process's allowance of mappings. */
#define STACK_SIZE (128 * KIB)
enum { SLAB_STACKS = 16 };

struct slab {
    char *_Atomic memory;
    atomic_uint taken; /* a bit for each stack */
    size_t number;
    struct slab *_Atomic next;
    struct alternate_stack stacks[SLAB_STACKS];
};

/* The stacks, and then the next slab: so a program with few threads touches none of it. */
#define SLAB_SIZE (SLAB_STACKS * STACK_SIZE + sizeof(struct slab))

static struct slab first_slab;
static struct slab *_Atomic first_with_room = &first_slab; /* a hint */
static atomic_size_t slab_count;

/* Since Linux 6.13 a guard page needs no mapping of its own. */
static void add_guard_page(char *stack)
{
    enum { GUARD_INSTALL = 102 };
    madvise(stack, getauxval(AT_PAGESZ), GUARD_INSTALL);
}

static bool fill(struct slab *slab)
{
    if (slab->memory)
        return true;
    char *memory = mmap(NULL, SLAB_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, SLAB_SIZE, MADV_NOHUGEPAGE);
    if (atomic_compare_exchange_strong(&slab->memory, &(char *){NULL}, memory))
        slab_count++;
    else
        munmap(memory, SLAB_SIZE);
    return true;
}

static struct slab *next_of(struct slab *slab)
{
    struct slab *next = (struct slab *)(slab->memory + SLAB_STACKS * STACK_SIZE);
    next->number = slab->number + 1;
    slab->next = next;
    return next;
}

static struct alternate_stack *take_from(struct slab *slab)
{
    for (unsigned index; (index = (unsigned)__builtin_ctz(~slab->taken)) < SLAB_STACKS;) {
        if (atomic_fetch_or(&slab->taken, 1U << index) & 1U << index)
            continue;
        struct alternate_stack *stack = &slab->stacks[index];
        if (!stack->memory) {
            stack->memory = slab->memory + (SLAB_STACKS - 1 - index) * STACK_SIZE;
            stack->slab = slab;
            add_guard_page(stack->memory);
        }
        return stack;
    }
    return NULL;
}

struct alternate_stack *alternate_stack_take(void)
{
    for (struct slab *slab = first_with_room, *next; fill(slab); slab = next) {
        struct alternate_stack *stack = take_from(slab);
        if (stack)
            return stack;
        next = next_of(slab);
        atomic_compare_exchange_strong(&first_with_room, &(struct slab *){slab}, next);
    }
    return NULL;
}

void alternate_stack_give_back(struct alternate_stack *stack)
{
    struct slab *slab = stack->slab;
    stack->tid = 0;
    slab->taken &= ~(1U << (stack - slab->stacks));
    if (slab->number < first_with_room->number)
        first_with_room = slab;
}

/* The bare system call: this runs before a sanitizer has set the new thread up. */
static bool swap(const stack_t *wanted, stack_t *before)
{
    return syscall(SYS_sigaltstack, wanted, before) == 0;
}

void alternate_stack_install(struct alternate_stack *stack)
{
    enum { LARGEST_SIGNAL_FRAME = 16 * 1024 };
    stack_t before;
    stack->tid = (unsigned)kernel_tid();
    if (swap(&(stack_t){.ss_sp = stack->memory, .ss_size = STACK_SIZE}, &before) &&
        !(before.ss_flags & SS_DISABLE) && before.ss_size >= LARGEST_SIGNAL_FRAME)
        swap(&before, NULL);
}

bool alternate_stack_uninstall(struct alternate_stack *stack)
{
    stack_t before;
    if (!swap(&(stack_t){.ss_flags = SS_DISABLE}, &before))
        return false;
    if (!(before.ss_flags & SS_DISABLE) && before.ss_sp != stack->memory)
        swap(&before, NULL);
    return true;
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
