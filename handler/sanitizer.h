#ifndef FAULTLINE_HANDLER_SANITIZER_H
#define FAULTLINE_HANDLER_SANITIZER_H

#include <stdbool.h>

/* ThreadSanitizer takes locks in the plainest library call, which a stopped thread may hold. */
static inline bool sanitizer_takes_locks(void)
{
    extern void __tsan_init(void) __attribute__((weak, visibility("default")));
    return __tsan_init;
}

#endif
