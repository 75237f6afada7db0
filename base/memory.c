#include "base/memory.h"

#include "base/macros.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel reads the signal set before it rejects the operation, so the error tells whether its
 * 8 bytes are readable. Unlike a pipe or process_vm_readv this needs no descriptor, and sandboxes
 * and emulators allow it. */
static bool ask_kernel(uintptr_t address)
{
    enum { NO_SUCH_OPERATION = -1, SIGNAL_SET_SIZE = 8 };
    int saved_errno = errno;
    syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, address, NULL, SIGNAL_SET_SIZE);
    bool readable = errno == EINVAL;
    errno = saved_errno;
    return readable;
}

/* Scattered, because code and stacks lie at round distances from each other. */
static uintptr_t *slot_for(struct memory_probe *probe, uintptr_t page)
{
    uint32_t hash = (uint32_t)(page / MEMORY_PAGE) * 0x9e3779b1U;
    return &probe->readable_pages[(uint64_t)hash * COUNT(probe->readable_pages) >> 32];
}

static bool page_is_readable(struct memory_probe *probe, uintptr_t page, bool next_is_wanted)
{
    if (page == 0)
        return false;
    if (*slot_for(probe, page) == page)
        return true;
    uintptr_t next = page + MEMORY_PAGE;
    if (next_is_wanted && ask_kernel(next - 1)) /* one question across the boundary covers both */
        *slot_for(probe, next) = next;
    else if (!ask_kernel(page))
        return false;
    *slot_for(probe, page) = page;
    return true;
}

size_t memory_readable_size(struct memory_probe *probe, uint64_t address, size_t size)
{
    uintptr_t start = (uintptr_t)address;
    if (start != address)
        return 0;
    size_t readable = 0;
    while (readable < size) {
        uintptr_t page = ALIGN_DOWN(start + readable, MEMORY_PAGE);
        size_t through_page = page + MEMORY_PAGE - start;
        if (probe->read_other ? !probe->read_other(probe->context, start + readable, &(char){0}, 1)
                              : !page_is_readable(probe, page, through_page < size))
            break;
        readable = through_page;
    }
    return MIN(readable, size);
}

/* Not memcpy: sanitizers intercept that, and would object to the red zones in a stack. */
__attribute__((no_sanitize("address", "thread"))) void memory_copy(void *buffer, uintptr_t from,
                                                                   size_t size)
{
    char *to = buffer;
    typedef uintptr_t __attribute__((may_alias, aligned(1))) any_word;
    for (; size >= sizeof(any_word); size -= sizeof(any_word)) {
        *(any_word *)to = *(const volatile any_word *)from;
        to += sizeof(any_word);
        from += sizeof(any_word);
    }
    for (; size > 0; size--)
        *to++ = *(const volatile char *)from++;
}

bool memory_read(struct memory_probe *probe, uint64_t address, void *buffer, size_t size)
{
    if (probe->read_other)
        return probe->read_other(probe->context, address, buffer, size);
    if (probe->others_run && (uintptr_t)address == address) {
        struct iovec to = {buffer, size}, from = {(void *)(uintptr_t)address, size};
        probe->pid = probe->pid ? probe->pid : getpid();
        long copied = syscall(SYS_process_vm_readv, probe->pid, &to, 1L, &from, 1L, 0L);
        if (copied >= 0 || errno == EFAULT)
            return (size_t)copied == size;
        *probe = (struct memory_probe){.others_run = true}; /* denied: at least ask afresh */
    }
    if (memory_readable_size(probe, address, size) < size)
        return false;
    memory_copy(buffer, (uintptr_t)address, size);
    return true;
}

bool memory_read_string(struct memory_probe *probe, uint64_t address, char *buffer, size_t capacity)
{
    size_t length = 0;
    while (length < capacity - 1 && memory_read(probe, address + length, buffer + length, 1)) {
        if (buffer[length] == '\0')
            return true;
        length++;
    }
    buffer[length] = '\0';
    return length > 0;
}

/* Has the kernel add zero to the word, atomically. */
bool memory_is_writable(uint64_t address)
{
    enum { WAKE_OP_PRIVATE = 5 | 128, ADD_ZERO = 1 << 28 };
    uint32_t nobody_waits = 0;
    uintptr_t word = ALIGN_DOWN((uintptr_t)address, sizeof nobody_waits);
    return syscall(SYS_futex, &nobody_waits, WAKE_OP_PRIVATE, 0, 0L, word, ADD_ZERO) >= 0;
}
