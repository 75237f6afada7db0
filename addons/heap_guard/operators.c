/* C++'s operators new and delete, under their mangled names.
 *
 * Those of a C++ library call malloc() and free(), and are only passed on. Those of an allocator
 * such as jemalloc do not, so their blocks are sampled here. A guarded block never reaches them. */
#include "addons/heap_guard/guarded.h"
#include "addons/heap_guard/host.h"
#include "addons/heap_guard/next.h"

#include <stdlib.h>

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* `otherwise` runs if no library defines the operator. It can use the parameters. */
#define DEFINE_NEW(name, symbol, parameters, arguments, alignment, otherwise)                      \
    FAULTLINE_API void *name parameters __asm__(symbol);                                           \
    static void *own_##name parameters                                                             \
    {                                                                                              \
        return otherwise;                                                                          \
    }                                                                                              \
    NEXT_ELSEWHERE(name, symbol, own_##name);                                                      \
    void *name parameters                                                                          \
    {                                                                                              \
        void *block = next_allocator.has_operators ? guarded_sample(size, alignment) : NULL;       \
        return block ? block : NEXT(name) arguments;                                               \
    }

#define DEFINE_DELETE(name, symbol, parameters, arguments, otherwise)                              \
    FAULTLINE_API void name parameters __asm__(symbol);                                            \
    static void own_##name parameters                                                              \
    {                                                                                              \
        otherwise;                                                                                 \
    }                                                                                              \
    NEXT_ELSEWHERE(name, symbol, own_##name);                                                      \
    void name parameters                                                                           \
    {                                                                                              \
        if (next_allocator.has_operators && slots_contain(block))                                  \
            guarded_free(block);                                                                   \
        else                                                                                       \
            NEXT(name) arguments;                                                                  \
    }

/* Each operator has a form for one object, and a form for an array that is built on it. */
#define NEW(name, suffix, parameters, arguments, alignment, otherwise)                             \
    DEFINE_NEW(name, "_Znw" MANGLED_SIZE suffix, parameters, arguments, alignment, otherwise)      \
    DEFINE_NEW(name##_array, "_Zna" MANGLED_SIZE suffix, parameters, arguments, alignment,         \
               name arguments)
#define DELETE(name, suffix, parameters, arguments, otherwise)                                     \
    DEFINE_DELETE(name, "_ZdlPv" suffix, parameters, arguments, otherwise)                         \
    DEFINE_DELETE(name##_array, "_ZdaPv" suffix, parameters, arguments, name arguments)

/* A linker that has found the operators here takes none from a static C++ library, and may drop a
 * shared one. Then ours must do the work. Like the library's, they build on the plain and the
 * aligned form, which the program may have replaced. */
typedef void new_handler(void);
__attribute__((weak)) FAULTLINE_API new_handler *
get_new_handler(void) __asm__("_ZSt15get_new_handlerv");
__attribute__((weak)) FAULTLINE_API void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv");

static void *allocate(size_t size, size_t alignment)
{
    void *block;
    if (alignment <= sizeof(void *))
        return malloc(MAX(size, 1U));
    return posix_memalign(&block, alignment, MAX(size, 1U)) == 0 ? block : NULL;
}

static void *allocate_or_throw(size_t size, size_t alignment)
{
    void *block;
    while (!(block = allocate(size, alignment))) {
        new_handler *handler = get_new_handler ? get_new_handler() : NULL;
        (handler ? handler : throw_bad_alloc ? throw_bad_alloc : abort)();
    }
    return block;
}

#define UNUSED __attribute__((unused))

NEW(new_plain, "", (size_t size), (size), 0, allocate_or_throw(size, 0))
NEW(new_nothrow, NOTHROW, (size_t size, UNUSED const void *tag), (size, tag), 0,
    is_in_guard(new_plain) ? allocate(size, 0) : new_plain(size))
NEW(new_aligned, ALIGNED, (size_t size, size_t alignment), (size, alignment), alignment,
    allocate_or_throw(size, alignment))
NEW(new_aligned_nothrow, ALIGNED NOTHROW, (size_t size, size_t alignment, UNUSED const void *tag),
    (size, alignment, tag), alignment,
    is_in_guard(new_aligned) ? allocate(size, alignment) : new_aligned(size, alignment))

DELETE(delete_plain, "", (void *block), (block), free(block))
DELETE(delete_sized, MANGLED_SIZE, (void *block, UNUSED size_t size), (block, size),
       delete_plain(block))
DELETE(delete_nothrow, NOTHROW, (void *block, UNUSED const void *tag), (block, tag),
       delete_plain(block))
DELETE(delete_aligned, ALIGNED, (void *block, UNUSED size_t alignment), (block, alignment),
       free(block))
DELETE(delete_sized_aligned, MANGLED_SIZE ALIGNED,
       (void *block, UNUSED size_t size, size_t alignment), (block, size, alignment),
       delete_aligned(block, alignment))
DELETE(delete_aligned_nothrow, ALIGNED NOTHROW,
       (void *block, size_t alignment, UNUSED const void *tag), (block, alignment, tag),
       delete_aligned(block, alignment))
