#include "report/bundle/chunks.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <sys/mman.h>

bool chunks_write(struct file_view bytes, struct file_view mapped, chunk_writer *writer,
                  void *context)
{
    bool is_mapped =
        bytes_within((uintptr_t)bytes.bytes - (uintptr_t)mapped.bytes, bytes.size, mapped.size);
    for (size_t at = 0; at < bytes.size; at += MIB) {
        if (at > 0 && is_mapped)
            madvise((void *)(uintptr_t)mapped.bytes, mapped.size, MADV_DONTNEED);
        if (!writer(context, bytes.bytes + at, (unsigned)MIN(bytes.size - at, MIB)))
            return false;
    }
    return true;
}

bool chunk_write_to_fd(void *fd, const void *bytes, unsigned size)
{
    return file_write_all(*(int *)fd, bytes, size);
}

bool chunks_write_to_fd(struct file_view mapped, int fd)
{
    return chunks_write(mapped, mapped, chunk_write_to_fd, &fd);
}
