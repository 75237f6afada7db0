/* Reading a process's memory at addresses that may be wild. Async-signal-safe. */
#ifndef FAULTLINE_BASE_MEMORY_H
#define FAULTLINE_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No supported CPU protects memory in smaller units. */
enum { MEMORY_PAGE = 4096 };

/* Remembers pages found readable. Start it zeroed, and use it for one look at the process. */
struct memory_probe {
    uintptr_t readable_pages[64];
    /* Set this to read what running threads may unmap at any moment. It is slower. */
    bool others_run;
    int pid; /* this process's, once it has been needed */
    /* Set these to read another process than this one. The function copies all bytes, or fails. */
    bool (*read_other)(const void *context, uint64_t address, void *buffer, size_t size);
    const void *context;
};

/* How many of `size` bytes at `address` can be read before the first that cannot. */
size_t memory_readable_size(struct memory_probe *probe, uint64_t address, size_t size);

/* Copies all of the bytes, or fails. */
bool memory_read(struct memory_probe *probe, uint64_t address, void *buffer, size_t size);

/* Copies bytes that are known to be readable, unseen by sanitizers. */
void memory_copy(void *buffer, uintptr_t from, size_t size);

/* Copies a string, cut to fit. Fails if not even its first byte can be read. */
bool memory_read_string(struct memory_probe *probe, uint64_t address, char *buffer,
                        size_t capacity);

bool memory_is_writable(uint64_t address);

#endif
