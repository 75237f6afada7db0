#ifndef FAULTLINE_BASE_MACROS_H
#define FAULTLINE_BASE_MACROS_H

#include <sys/param.h> /* MIN and MAX */

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(condition, 1)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* For large, zeroed tables. The linker sorts them after the small variables, which then share few
 * pages: every page that start-up touches costs time. */
#define RARELY_TOUCHED __attribute__((section(".bss.zz_rarely_touched")))

/* glibc may allocate on first use of any other kind of thread-local variable; musl never does, and
 * cannot dlopen() a library that has this kind. */
#ifdef __GLIBC__
#define SAFE_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define SAFE_THREAD_LOCAL _Thread_local
#endif

/* `alignment` is a power of two. */
#define ALIGN_DOWN(value, alignment) ((value) & ~((__typeof__(value))(alignment)-1))
#define ALIGN_UP(value, alignment) ALIGN_DOWN((value) + (alignment)-1, alignment)

#endif
