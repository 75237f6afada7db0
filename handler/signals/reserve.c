#include "handler/signals/reserve.h"

#include "base/macros.h"
#include "base/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

/* From low addresses to high. The fence is as large as any CPU's page. It stops an overflow of the
 * crash stack, and one of the heap block that the program may get next to it. */
#define FENCE_SIZE (64 * KIB)
#define CRASH_STACK_SIZE (128 * KIB)
#define RESCUE_STACK_SIZE (32 * KIB)
#define ARENA_SIZE (512 * KIB)
#define TOTAL_SIZE (FENCE_SIZE + CRASH_STACK_SIZE + RESCUE_STACK_SIZE + ARENA_SIZE)
#define MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK)

static char *reserve;

bool reserve_prepare(struct faultline_error *error)
{
    if (reserve)
        return true;
    char *memory = mmap(NULL, TOTAL_SIZE, PROT_READ | PROT_WRITE, MAP_FLAGS, -1, 0);
    if (memory == MAP_FAILED)
        return error_out_of_memory(error);
    mprotect(memory, FENCE_SIZE, PROT_NONE);
    reserve = memory;
    return true;
}

void *reserve_crash_stack_top(void)
{
    return reserve + FENCE_SIZE + CRASH_STACK_SIZE;
}

bool reserve_crash_stack_holds(const void *address)
{
    return (uintptr_t)address - ((uintptr_t)reserve + FENCE_SIZE) < CRASH_STACK_SIZE;
}

stack_t reserve_rescue_stack(void)
{
    return (stack_t){.ss_sp = reserve_crash_stack_top(), .ss_size = RESCUE_STACK_SIZE};
}

struct arena reserve_arena(void)
{
    char *memory = reserve + TOTAL_SIZE - ARENA_SIZE;
    struct arena arena = {.supplier = &arena_pages};
    /* Fresh pages clear it without touching it. Sandboxes allow mmap() more often than madvise().
     */
    if (mmap(memory, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_FLAGS | MAP_FIXED, -1, 0) ==
        MAP_FAILED) {
        if (!memory_is_writable((uintptr_t)memory)) /* the failure may have unmapped it */
            return arena;
        memset(memory, 0, ARENA_SIZE);
    }
    arena_lend(&arena, memory, ARENA_SIZE);
    return arena;
}
