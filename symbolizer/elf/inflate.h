/* The compressed sections of debug files. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_INFLATE_H
#define FAULTLINE_SYMBOLIZER_ELF_INFLATE_H

#include "symbolizer/elf/elf_file.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
    COMPRESSION_UNKNOWN,
};

struct packed_bytes {
    enum compression compression;
    struct file_view bytes;
    size_t inflated_size; /* for xz, the most that it may be */
};

static inline struct packed_bytes packed_plain(struct file_view bytes)
{
    return (struct packed_bytes){COMPRESSION_NONE, bytes, bytes.size};
}

/* Reads a section's compression header, if it has one. The compression is unknown if the header
 * cannot be read, or claims more than 16 GiB or 4096 times the section's size. */
struct packed_bytes inflate_describe(const struct elf_file *file,
                                     const struct elf_section *section);

enum inflate_result { INFLATE_DONE, INFLATE_DAMAGED, INFLATE_UNSUPPORTED, INFLATE_NO_MEMORY };

/* Decompresses, or copies, into `inflated_size` bytes. */
enum inflate_result inflate_into(const struct packed_bytes *packed, void *to);

/* Zeroed pages to decompress into, for file_unmap(). Empty if memory ran out. */
struct file_view inflate_allocate(size_t size);

#endif
