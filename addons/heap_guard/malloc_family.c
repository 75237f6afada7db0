/* The C library's allocation functions. Each counts down and jumps to the program's allocator,
 * unless the block is one of the few that are guarded. */
#include "addons/heap_guard/malloc_family.h"

#include "addons/heap_guard/guarded.h"
#include "addons/heap_guard/hot.h"
#include "addons/heap_guard/mapped_frees.h"
#include "addons/heap_guard/next.h"
#include "addons/heap_guard/recent_frees.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Keeps the common path free of a stack frame. */
#define SELDOM __attribute__((noinline)) static
#define HOT __attribute__((hot))
#define CALLER __builtin_return_address(0)

#ifndef __GLIBC__
FAULTLINE_API void *pvalloc(size_t size);
#endif

NEXT_IN_LIBC(malloc);
NEXT_IN_LIBC(calloc);
NEXT_IN_LIBC(realloc);
NEXT_IN_LIBC(free);
NEXT_IN_LIBC(malloc_usable_size);
NEXT_IN_LIBC(posix_memalign);
NEXT_IN_LIBC(aligned_alloc);
NEXT_IN_LIBC(memalign);
NEXT_IN_LIBC(valloc);
NEXT_IN_LIBC(pvalloc);

void *malloc_find_next(void)
{
    return NEXT(malloc);
}

void *malloc_find_next_usable_size(void)
{
    return NEXT(malloc_usable_size);
}

/* A look-up takes the loader's lock, and clears the message that dlerror() holds. */
__attribute__((constructor)) static void resolve_early(void)
{
    struct next_function *const functions[] = {
        &next_free,   &next_malloc,         &next_calloc,        &next_realloc,
        &next_valloc, &next_posix_memalign, &next_aligned_alloc, &next_memalign};
    for (size_t i = 0; i < COUNT(functions); i++)
        next_address(functions[i]);
}

/* Another library's constructor can run before ours, and call dlerror(). A look-up from within that
 * would free the message which it is formatting. No message exists before a malloc(). */
static void resolve_before_first_call(void)
{
    if (!NEXT_IF_KNOWN(malloc))
        resolve_early();
}

/* The hottest wrappers jump through these without a test. Each starts as a function that looks for
 * the real one. */
#define DIRECT(type, name, parameters, arguments)                                                  \
    static type first_##name parameters;                                                           \
    HOT_DATA static __typeof__(&(name)) _Atomic direct_##name = first_##name;                      \
    static type first_##name parameters                                                            \
    {                                                                                              \
        resolve_before_first_call();                                                               \
        __typeof__(&(name)) next = NEXT(name);                                                     \
        if (NEXT_IF_KNOWN(name))                                                                   \
            direct_##name = next;                                                                  \
        return next arguments;                                                                     \
    }
#define CALL_DIRECT(name) atomic_load_explicit(&direct_##name, memory_order_relaxed)

DIRECT(void *, malloc, (size_t size), (size))
DIRECT(void *, calloc, (size_t count, size_t size), (count, size))
DIRECT(void *, realloc, (void *block, size_t size), (block, size))
DIRECT(void, free, (void *block), (block))
DIRECT(size_t, malloc_usable_size, (void *block), (block))

/* ---- Allocating ---- */

SELDOM void *malloc_when_due(size_t size)
{
    void *block = guarded_allocate(size, 0);
    return block ? block : CALL_DIRECT(malloc)(size);
}

HOT FAULTLINE_API void *malloc(size_t size)
{
    return sampler_is_due() ? malloc_when_due(size) : CALL_DIRECT(malloc)(size);
}

SELDOM void *calloc_when_due(size_t count, size_t size)
{
    size_t total;
    void *block =
        guarded_allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, 0);
    return block ? memset(block, 0, total) : CALL_DIRECT(calloc)(count, size);
}

HOT FAULTLINE_API void *calloc(size_t count, size_t size)
{
    return sampler_is_due() ? calloc_when_due(count, size) : CALL_DIRECT(calloc)(count, size);
}

FAULTLINE_API int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = alignment >= sizeof(void *) ? guarded_sample(size, alignment) : NULL;
    if (!block)
        return NEXT(posix_memalign)(result, alignment, size);
    *result = block;
    return 0;
}

FAULTLINE_API void *aligned_alloc(size_t alignment, size_t size)
{
    void *block = alignment ? guarded_sample(size, alignment) : NULL;
    return block ? block : NEXT(aligned_alloc)(alignment, size);
}

FAULTLINE_API void *memalign(size_t alignment, size_t size)
{
    void *block = alignment ? guarded_sample(size, alignment) : NULL;
    return block ? block : NEXT(memalign)(alignment, size);
}

FAULTLINE_API void *valloc(size_t size)
{
    void *block = guarded_sample(size, (size_t)getpagesize());
    return block ? block : NEXT(valloc)(size);
}

FAULTLINE_API void *pvalloc(size_t size)
{
    size_t page = (size_t)getpagesize(), rounded = ALIGN_UP(size, page);
    void *block = rounded > 0 ? guarded_sample(rounded, page) : NULL;
    return block ? block : NEXT(pvalloc)(size);
}

HOT FAULTLINE_API size_t malloc_usable_size(void *block)
{
    return slots_contain(block) ? guarded_size(block) : CALL_DIRECT(malloc_usable_size)(block);
}

/* ---- Freeing ---- */

SELDOM void free_slowly(void *block, void *caller)
{
    if (block && next_allocator.is_glibc) {
        recent_frees_add(block, caller);
        mapped_frees_add((uintptr_t)block, mapped_frees_measure(block));
    }
    NEXT(free)(block);
}

HOT FAULTLINE_API void free(void *block)
{
    if (slots_contain(block))
        guarded_free(block);
    else if (!next_allocator.is_glibc ||
             (!mapped_frees_may_apply(block) && recent_frees_add_quickly(block, CALLER)))
        CALL_DIRECT(free)(block);
    else
        free_slowly(block, CALLER);
}

/* ---- Resizing ---- */

void *malloc_move_guarded(void *block, size_t old_size, void *new_block, size_t new_size)
{
    if (new_block) {
        memcpy(new_block, block, MIN(old_size, new_size));
        guarded_free(block);
    }
    return new_block;
}

/* The block always moves, so that a pointer to the old one faults. */
static void *resize_guarded(void *block, size_t size)
{
    size_t old_size = guarded_size_before_free(block);
    if (size > 0)
        return malloc_move_guarded(block, old_size, realloc(NULL, size), size);
    guarded_free(block);
    return NULL;
}

static void *resize_in_glibc(void *block, size_t size, void *caller)
{
    if (!recent_frees_add_quickly(block, caller))
        recent_frees_add(block, caller);
    struct range mapping = mapped_frees_measure(block);
    uintptr_t address = (uintptr_t)block;
    void *result = NEXT(realloc)(block, size);
    if ((uintptr_t)result == address || (!result && size > 0))
        recent_frees_withdraw(address);
    else if (range_size(mapping) > 0)
        mapped_frees_add(address, mapping);
    return result;
}

SELDOM void *realloc_slowly(void *block, size_t size, void *caller)
{
    if (!block) {
        void *first = guarded_sample(size, 0);
        return first ? first : NEXT(realloc)(NULL, size);
    }
    if (slots_contain(block))
        return resize_guarded(block, size);
    void *guarded = size > 0 && next_allocator.has_usable_size ? guarded_sample(size, 0) : NULL;
    if (guarded) {
        size_t old_size = NEXT(malloc_usable_size)(block);
        memcpy(guarded, block, MIN(old_size, size));
        free_slowly(block, caller);
        return guarded;
    }
    return next_allocator.is_glibc ? resize_in_glibc(block, size, caller)
                                   : NEXT(realloc)(block, size);
}

HOT FAULTLINE_API void *realloc(void *block, size_t size)
{
    if (slots_contain(block) || sampler_would_be_due())
        return realloc_slowly(block, size, CALLER);
    if (!next_allocator.is_glibc) {
        sampler_countdown--;
        return CALL_DIRECT(realloc)(block, size);
    }
    if (mapped_frees_may_apply(block) || !LIKELY(size > 0) ||
        !recent_frees_add_quickly(block, CALLER))
        return realloc_slowly(block, size, CALLER);
    sampler_countdown--;
    void *result = CALL_DIRECT(realloc)(block, size);
    if (result == block || !result)
        recent_frees_withdraw((uintptr_t)block);
    return result;
}

FAULTLINE_API void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total))
        return realloc(block, total);
    errno = ENOMEM;
    return NULL;
}
