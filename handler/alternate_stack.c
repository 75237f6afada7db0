#include "handler/alternate_stack.h"

#include "base/macros.h"
#include "handler/kernel.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* Earlier handlers run on it too, and the JVM's is deep. Only the pages that are used cost memory.
 * Stacks come in slabs so that they do not use up the process's allowance of mappings. */
#define STACK_SIZE (128 * KIB)
enum { SLAB_STACKS = 16, SLAB_LIMIT = 8192 };

struct slab {
    atomic_uint taken; /* a bit for each stack */
    struct alternate_stack stacks[SLAB_STACKS];
};

#define SLAB_SIZE (SLAB_STACKS * STACK_SIZE + sizeof(struct slab))

static struct slab *_Atomic slabs[SLAB_LIMIT];
static atomic_size_t slab_count;
static atomic_size_t first_with_room; /* a hint */

/* Since Linux 6.13 a guard page needs no mapping of its own. */
static void add_guard_page(char *stack)
{
    enum { GUARD_INSTALL = 102 };
    madvise(stack, getauxval(AT_PAGESZ), GUARD_INSTALL);
}

static struct slab *slab_at(size_t index)
{
    if (slabs[index])
        return slabs[index];
    char *memory = mmap(NULL, SLAB_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, SLAB_SIZE, MADV_NOHUGEPAGE);
    struct slab *slab = (struct slab *)(memory + SLAB_STACKS * STACK_SIZE);
    if (atomic_compare_exchange_strong(&slabs[index], &(struct slab *){NULL}, slab))
        slab_count++;
    else
        munmap(memory, SLAB_SIZE);
    return slabs[index];
}

static struct alternate_stack *take_from(struct slab *slab, size_t slab_index)
{
    for (unsigned free_index; (free_index = (unsigned)__builtin_ctz(~slab->taken)) < SLAB_STACKS;) {
        if (atomic_fetch_or(&slab->taken, 1U << free_index) & 1U << free_index)
            continue;
        struct alternate_stack *stack = &slab->stacks[free_index];
        if (!stack->memory) {
            stack->memory = (char *)slab - (free_index + 1) * STACK_SIZE;
            stack->number = (unsigned)(slab_index * SLAB_STACKS + free_index);
            add_guard_page(stack->memory);
        }
        return stack;
    }
    return NULL;
}

struct alternate_stack *alternate_stack_take(void)
{
    struct slab *slab;
    for (size_t i = first_with_room; i < SLAB_LIMIT && (slab = slab_at(i)) != NULL; i++) {
        struct alternate_stack *stack = take_from(slab, i);
        if (stack)
            return stack;
        atomic_compare_exchange_strong(&first_with_room, &(size_t){i}, i + 1);
    }
    return NULL;
}

void alternate_stack_give_back(struct alternate_stack *stack)
{
    size_t slab_index = stack->number / SLAB_STACKS;
    stack->tid = 0;
    slabs[slab_index]->taken &= ~(1U << stack->number % SLAB_STACKS);
    if (slab_index < first_with_room)
        first_with_room = slab_index;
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
    for (size_t i = 0; i < SLAB_LIMIT && slabs[i]; i++)
        for (size_t j = 0; j < SLAB_STACKS; j++)
            if (slabs[i]->stacks[j].tid != 0)
                visit(argument, slabs[i]->stacks[j].tid);
}
