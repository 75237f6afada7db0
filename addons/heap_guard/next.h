/* The program's allocator: the functions that our wrappers stand in front of. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_NEXT_H
#define FAULTLINE_ADDONS_HEAP_GUARD_NEXT_H

#include "base/macros.h"

#include <faultline/error.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* How a C++ name spells size_t. */
#if __SIZEOF_SIZE_T__ == __SIZEOF_INT__
#define MANGLED_SIZE "j"
#else
#define MANGLED_SIZE "m"
#endif

struct next_function {
    void *_Atomic address;
    const char *name;
    const char *_Atomic module_to_pin;
    void *fallback; /* for when no module defines the name; may be NULL */
};

/* Declares the record of a function that the C library defines. */
#define NEXT_IN_LIBC(function) static struct next_function next_##function = {.name = #function}

/* The same for a function of C++ or of one allocator. Such records form one array. */
#define NEXT_ELSEWHERE(function, symbol, otherwise)                                                \
    __attribute__((section("faultline_next"), used,                                                \
                   aligned(sizeof(void *)))) static struct next_function next_##function = {       \
        .name = (symbol), .fallback = (otherwise)}

/* Returns a function that fails if the look-up itself has led here, since it may allocate. */
void *next_resolve(struct next_function *function);

/* Keeps loaded the modules in which functions have been found. It takes the loader's lock. */
void next_pin_modules(void);

ALWAYS_INLINE void *next_address(struct next_function *function)
{
    void *address = atomic_load_explicit(&function->address, memory_order_relaxed);
    return LIKELY(address != NULL) ? address : next_resolve(function);
}

#define NEXT(function) ((__typeof__(&(function)))next_address(&next_##function))

/* For the hottest paths, which must call nothing else. NULL until NEXT() has been used. */
#define NEXT_IF_KNOWN(function)                                                                    \
    ((__typeof__(&(function)))atomic_load_explicit(&next_##function.address, memory_order_relaxed))

/* What is known of the allocator. All are false until the guard has started. */
extern struct next_allocator {
    bool is_glibc;
    bool has_usable_size; /* malloc_usable_size() is its own, and not the C library's */
    bool has_operators;   /* its operator new does not go through malloc(), as libstdc++'s does */
} next_allocator __attribute__((visibility("hidden")));

#endif
