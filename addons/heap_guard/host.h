/* What the guard asks of the handler and the kernel. Async-signal-safe. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_HOST_H
#define FAULTLINE_ADDONS_HEAP_GUARD_HOST_H

#include "report/heap_guard.h"

/* Set before the first block is guarded, and never NULL after that. */
extern const struct heap_guard_host *_Atomic host;

/* The C library's module. It is empty if that is not glibc. */
struct range host_find_libc(void);

/* Whether the address is in this library. */
static inline bool is_in_guard(const void *address)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return (const char *)address >= __ehdr_start && (const char *)address < _end;
}

uint32_t host_tid(void);
void host_forget_tid(void); /* in the child of a fork() */

/* The calling thread's stack, from the caller of our wrapper on. */
void host_trace(struct addon_stack *trace);

#endif
