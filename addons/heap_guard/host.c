#include "addons/heap_guard/host.h"

#include "base/macros.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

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

void host_trace(struct trace *trace)
{
    size_t count = host->backtrace(trace->pcs, COUNT(trace->pcs), &trace->is_whole), first = 0;
    while (first < count && is_in_guard(trace->pcs[first]))
        first++;
    trace->tid = host_tid();
    trace->first = (uint16_t)first;
    trace->count = (uint16_t)MIN(count - first, RELATED_FRAME_LIMIT);
    trace->is_whole &= trace->count == count - first;
}

/* Another thread may be writing the trace. */
void trace_export(const struct trace *trace, struct addon_stack *stack)
{
    size_t first = trace->first, count = trace->count;
    stack->tid = trace->tid;
    stack->count = (uint32_t)MIN(count, COUNT(trace->pcs) - first);
    stack->is_whole = trace->is_whole;
    memcpy(stack->pcs, trace->pcs + first, stack->count * sizeof *stack->pcs);
}
