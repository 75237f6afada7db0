#include "cli/symbolize/heap.h"

#include "base/macros.h"

#include <limits.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define HUGE_PAGE (2 * MIB)
#define RESERVED_SIZE (256 * MIB)

/* The block goes back to the heap untouched, and later allocations are cut from it. Its start keeps
 * small pages, which cost a short run less. */
static void reserve_huge_pages(void)
{
    void *block = malloc(RESERVED_SIZE);
    if (block)
        madvise((void *)ALIGN_UP((uintptr_t)block + HUGE_PAGE, HUGE_PAGE),
                RESERVED_SIZE - 2 * HUGE_PAGE, MADV_HUGEPAGE);
    free(block);
}

void heap_tune_for_libdw(void)
{
    /* Keep freed pages for the next table, and merge freed rows while they are in the cache. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TOP_PAD, (int)MIB);
    mallopt(M_MXFAST, 0);
    /* Where address space is limited, the debug files need it more. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
        reserve_huge_pages();
}
