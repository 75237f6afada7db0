#include "addons/heap_guard/mapped_frees.h"

#include "addons/heap_guard/host.h"

#include <stdatomic.h>

/* Unmapping takes microseconds, so these frees can afford a shared ring and a whole stack. */
static struct mapped_free {
    _Atomic uintptr_t start, end; /* the end is 0 while the entry is not valid */
    uintptr_t block;
    struct trace trace;
} entries[32];
static atomic_size_t count;

void mapped_frees_add(uintptr_t block, struct range mapping)
{
    if (range_size(mapping) == 0)
        return;
    struct mapped_free *entry = &entries[count++ % COUNT(entries)];
    entry->end = 0;
    entry->block = block;
    host_trace(&entry->trace);
    entry->start = (uintptr_t)mapping.start;
    entry->end = (uintptr_t)mapping.end;
}

void mapped_frees_forget(struct range range)
{
    for (struct mapped_free *entry = entries; entry < entries + COUNT(entries); entry++)
        if (entry->start < range.end && range.start < entry->end)
            entry->block = 0; /* it stays, so that it hides the older ones */
}

bool mapped_frees_find(uint64_t address, struct heap_finding *finding)
{
    for (size_t age = 1; age <= COUNT(entries); age++) {
        const struct mapped_free *entry = &entries[(count - age) % COUNT(entries)];
        if (!range_contains((struct range){entry->start, entry->end}, address))
            continue;
        finding->error.block = entry->block;
        finding->error.offset = (int64_t)(address - entry->block);
        trace_export(&entry->trace, &finding->freed);
        return entry->block != 0;
    }
    return false;
}
