/* The other functions that accept a block from malloc(): C23's, jemalloc's and tcmalloc's. They
 * would crash on a guarded one. The allocators' own ways to allocate are not sampled.
 *
 * A library may call one of these only because it finds it defined, as BoringSSL does sdallocx().
 * So each also works where the allocator lacks it. */
#include "addons/heap_guard/guarded.h"
#include "addons/heap_guard/malloc_family.h"
#include "addons/heap_guard/next.h"

#include <malloc.h>
#include <stdlib.h>

#define DEFINE_FREE(name, parameters, arguments)                                                   \
    FAULTLINE_API void name parameters;                                                            \
    NEXT_ELSEWHERE(name, #name, free);                                                             \
    void name parameters                                                                           \
    {                                                                                              \
        if (slots_contain(block))                                                                  \
            guarded_free(block);                                                                   \
        else                                                                                       \
            NEXT(name) arguments;                                                                  \
    }

#define DEFINE_SIZE(name, parameters, arguments)                                                   \
    FAULTLINE_API size_t name parameters;                                                          \
    NEXT_ELSEWHERE(name, #name, malloc_usable_size);                                               \
    size_t name parameters                                                                         \
    {                                                                                              \
        return slots_contain(block) ? guarded_size(block) : NEXT(name) arguments;                  \
    }

#define PLAIN_FREE(name) DEFINE_FREE(name, (void *block), (block))
#define SIZED_FREE(name) DEFINE_FREE(name, (void *block, size_t size), (block, size))
#define PLAIN_SIZE(name) DEFINE_SIZE(name, (void *block), (block))

/* clang-format off */
PLAIN_FREE(cfree)
SIZED_FREE(free_sized)
DEFINE_FREE(free_aligned_sized, (void *block, size_t alignment, size_t size),
            (block, alignment, size))

/* tcmalloc */
PLAIN_FREE(tc_free)
PLAIN_FREE(tc_cfree)
PLAIN_FREE(tc_delete)
PLAIN_FREE(tc_deletearray)
SIZED_FREE(tc_free_sized)
SIZED_FREE(tc_delete_sized)
SIZED_FREE(tc_deletearray_sized)
PLAIN_SIZE(tc_malloc_size)
PLAIN_SIZE(malloc_size)
PLAIN_SIZE(MallocExtension_GetAllocatedSize)

/* jemalloc. xallocx() resizes in place, and says that it could not by returning the old size. */
DEFINE_FREE(dallocx, (void *block, int flags), (block, flags))
DEFINE_FREE(sdallocx, (void *block, size_t size, int flags), (block, size, flags))
DEFINE_SIZE(sallocx, (void *block, int flags), (block, flags))
DEFINE_SIZE(xallocx, (void *block, size_t size, size_t extra, int flags),
            (block, size, extra, flags))

FAULTLINE_API void *tc_realloc(void *block, size_t size);
/* clang-format on */
NEXT_ELSEWHERE(tc_realloc, "tc_realloc", realloc);

void *tc_realloc(void *block, size_t size)
{
    return slots_contain(block) ? realloc(block, size) : NEXT(tc_realloc)(block, size);
}

FAULTLINE_API void *rallocx(void *block, size_t size, int flags);
void *mallocx(size_t size, int flags);
NEXT_ELSEWHERE(rallocx, "rallocx", realloc);
NEXT_ELSEWHERE(mallocx, "mallocx", malloc);

void *rallocx(void *block, size_t size, int flags)
{
    if (!slots_contain(block))
        return NEXT(rallocx)(block, size, flags);
    size_t old_size = guarded_size_before_free(block);
    return malloc_move_guarded(block, old_size, NEXT(mallocx)(size, flags), size);
}
