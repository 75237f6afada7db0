/* C++'s operators new and delete, under their mangled names.
 *
 * Those of a C++ library call malloc() and free(), and are only passed on. Those of an allocator
 * such as jemalloc do not, so their blocks are sampled here. A guarded block never reaches them. */
#include "addons/heap_guard/guarded.h"
#include "addons/heap_guard/next.h"

#include <stdlib.h>

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

#define DEFINE_NEW(name, symbol, parameters, arguments, alignment)                                 \
    FAULTLINE_API void *name parameters __asm__(symbol);                                           \
    NEXT_ELSEWHERE(name, symbol, NULL);                                                            \
    void *name parameters                                                                          \
    {                                                                                              \
        void *block = next_allocator.has_operators ? guarded_sample(size, alignment) : NULL;       \
        return block ? block : NEXT(name) arguments;                                               \
    }

#define DEFINE_DELETE(name, symbol, parameters, arguments)                                         \
    FAULTLINE_API void name parameters __asm__(symbol);                                            \
    NEXT_ELSEWHERE(name, symbol, free);                                                            \
    void name parameters                                                                           \
    {                                                                                              \
        if (next_allocator.has_operators && slots_contain(block))                                  \
            guarded_free(block);                                                                   \
        else                                                                                       \
            NEXT(name) arguments;                                                                  \
    }

/* Each operator has a form for one object and a form for an array. */
#define NEW(name, suffix, ...)                                                                     \
    DEFINE_NEW(name, "_Znw" MANGLED_SIZE suffix, __VA_ARGS__)                                      \
    DEFINE_NEW(name##_array, "_Zna" MANGLED_SIZE suffix, __VA_ARGS__)
#define DELETE(name, suffix, ...)                                                                  \
    DEFINE_DELETE(name, "_ZdlPv" suffix, __VA_ARGS__)                                              \
    DEFINE_DELETE(name##_array, "_ZdaPv" suffix, __VA_ARGS__)

NEW(new_plain, "", (size_t size), (size), 0)
NEW(new_nothrow, NOTHROW, (size_t size, const void *tag), (size, tag), 0)
NEW(new_aligned, ALIGNED, (size_t size, size_t alignment), (size, alignment), alignment)
NEW(new_aligned_nothrow, ALIGNED NOTHROW, (size_t size, size_t alignment, const void *tag),
    (size, alignment, tag), alignment)

DELETE(delete_plain, "", (void *block), (block))
DELETE(delete_sized, MANGLED_SIZE, (void *block, size_t size), (block, size))
DELETE(delete_nothrow, NOTHROW, (void *block, const void *tag), (block, tag))
DELETE(delete_aligned, ALIGNED, (void *block, size_t alignment), (block, alignment))
DELETE(delete_sized_aligned, MANGLED_SIZE ALIGNED, (void *block, size_t size, size_t alignment),
       (block, size, alignment))
DELETE(delete_aligned_nothrow, ALIGNED NOTHROW, (void *block, size_t alignment, const void *tag),
       (block, alignment, tag))
