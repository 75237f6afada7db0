#include "addons/heap_guard/host.h"

#include "base/macros.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

enum { OWN_FRAME_LIMIT = 6 };

const struct heap_guard_host *_Atomic host;
static SAFE_THREAD_LOCAL uint32_t own_tid;

/* By a string, because the address of a function may be that of a stub in the program. */
struct range host_find_libc(void)
{
#ifdef __GLIBC__
    return host->find_module((uintptr_t)gnu_get_libc_version());
#else
    return (struct range){0};
#endif
}

uint32_t host_tid(void)
{
    if (own_tid == 0)
        own_tid = (uint32_t)syscall(SYS_gettid);
    return own_tid;
}

void host_forget_tid(void)
{
    own_tid = 0;
}

void host_trace(struct addon_stack *trace)
{
    void *addresses[OWN_FRAME_LIMIT + RELATED_FRAME_LIMIT];
    size_t count = host->backtrace(addresses, COUNT(addresses), &trace->is_whole), first = 0;
    while (first < count && is_in_guard(addresses[first]))
        first++;
    trace->tid = host_tid();
    trace->count = (uint32_t)MIN(count - first, RELATED_FRAME_LIMIT);
    trace->is_whole &= trace->count == count - first;
    memcpy(trace->pcs, addresses + first, trace->count * sizeof *addresses);
}
