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

enum { OWN_FRAME_LIMIT = 6 };

/* It has room for our own frames, so that a walk needs no buffer on the caller's stack. */
struct trace {
    uint32_t tid;
    uint16_t first, count; /* of the frames that are not ours */
    bool is_whole;
    void *pcs[OWN_FRAME_LIMIT + RELATED_FRAME_LIMIT];
};

/* The calling thread's stack, from the caller of our wrapper on. */
void host_trace(struct trace *trace);

void trace_export(const struct trace *trace, struct addon_stack *stack);

#endif
