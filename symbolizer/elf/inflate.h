/* The compressed sections of debug files. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_INFLATE_H
#define FAULTLINE_SYMBOLIZER_ELF_INFLATE_H

#include "symbolizer/elf/elf_file.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_ZSTD, COMPRESSION_XZ };

struct packed_bytes {
    enum compression compression;
    struct file_view bytes;
    uint64_t inflated_size; /* for xz, the most that it may be */
};

/* Reads a section's compression header, if it has one. The bytes are empty if it makes no sense. */
struct packed_bytes inflate_describe(const struct elf_file *file,
                                     const struct elf_section *section);

/* Inflates into memory for file_unmap(). The result is empty if the input is damaged, or claims to
 * hold more than 16 GiB or 4096 times its own size. */
struct file_view inflate_bytes(const struct packed_bytes *packed);

#endif
