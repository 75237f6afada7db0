#include "symbolizer/elf/inflate.h"

#include "base/bytes.h"

#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>
#include <zstd_errors.h>

#define SIZE_LIMIT (UINT64_C(16) << 30)
#define XZ_MEMORY_LIMIT (256 * MIB)
enum { RATIO_LIMIT = 4096, XZ_RATIO_LIMIT = 256 };
enum { ELF_COMPRESSION_ZSTD = 2 }; /* which older <elf.h> lack */

static const struct packed_bytes unknown = {COMPRESSION_UNKNOWN};

static struct packed_bytes after_header(struct file_view bytes, size_t header_size,
                                        enum compression compression, uint64_t inflated_size)
{
    struct file_view rest = {bytes.bytes + header_size, bytes.size - header_size};
    if (inflated_size > MIN(SIZE_LIMIT, SIZE_MAX / 32) || inflated_size / RATIO_LIMIT > rest.size)
        return unknown;
    return (struct packed_bytes){compression, rest, (size_t)inflated_size};
}

static struct packed_bytes describe_standard(const struct elf_file *file,
                                             const struct elf_section *section)
{
    GElf_Chdr header;
    size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (section->bytes.size < header_size || !gelf_getchdr(section->handle, &header) ||
        (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != ELF_COMPRESSION_ZSTD))
        return unknown;
    bool is_zlib = header.ch_type == ELFCOMPRESS_ZLIB;
    return after_header(section->bytes, header_size, is_zlib ? COMPRESSION_ZLIB : COMPRESSION_ZSTD,
                        header.ch_size);
}

/* The older GNU form: "ZLIB", then the size. */
static struct packed_bytes describe_gnu(struct file_view bytes)
{
    if (bytes.size < 12 || memcmp(bytes.bytes, "ZLIB", 4) != 0)
        return unknown;
    return after_header(bytes, 12, COMPRESSION_ZLIB, bytes_load(bytes.bytes + 4, 8, true));
}

struct packed_bytes inflate_describe(const struct elf_file *file, const struct elf_section *section)
{
    struct file_view bytes = section->bytes;
    if (section->header.sh_flags & SHF_COMPRESSED)
        return describe_standard(file, section);
    if (strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0)
        return describe_gnu(bytes);
    if (strcmp(section->name, ".gnu_debugdata") == 0)
        return after_header(bytes, 0, COMPRESSION_XZ, (uint64_t)bytes.size * XZ_RATIO_LIMIT);
    return packed_plain(bytes);
}

static enum inflate_result inflate_zlib(struct file_view from, void *to, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        return INFLATE_NO_MEMORY;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(state, from.bytes, from.size, to, size, NULL);
    libdeflate_free_decompressor(state);
    return result == LIBDEFLATE_SUCCESS ? INFLATE_DONE : INFLATE_DAMAGED;
}

static enum inflate_result inflate_zstd(struct file_view from, void *to, size_t size)
{
    size_t result = ZSTD_decompress(to, size, from.bytes, from.size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return INFLATE_NO_MEMORY;
    return result == size ? INFLATE_DONE : INFLATE_DAMAGED;
}

static enum inflate_result inflate_xz(struct file_view from, void *to, size_t size)
{
    uint64_t memory_limit = XZ_MEMORY_LIMIT;
    size_t read = 0, written = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, from.bytes, &read,
                                                from.size, to, &written, size);
    if (result == LZMA_MEM_ERROR)
        return INFLATE_NO_MEMORY;
    return result == LZMA_OK ? INFLATE_DONE : INFLATE_DAMAGED;
}

enum inflate_result inflate_into(const struct packed_bytes *packed, void *to)
{
    switch (packed->compression) {
    case COMPRESSION_NONE:
        if (packed->bytes.size > 0)
            memcpy(to, packed->bytes.bytes, packed->bytes.size);
        return INFLATE_DONE;
    case COMPRESSION_ZLIB:
        return inflate_zlib(packed->bytes, to, packed->inflated_size);
    case COMPRESSION_ZSTD:
        return inflate_zstd(packed->bytes, to, packed->inflated_size);
    case COMPRESSION_XZ:
        return inflate_xz(packed->bytes, to, packed->inflated_size);
    default:
        return INFLATE_UNSUPPORTED;
    }
}

struct file_view inflate_allocate(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return (struct file_view){0};
    /* Faulting small pages in would take a third as long as decompressing into them. */
    madvise(pages, size, MADV_HUGEPAGE);
    return (struct file_view){pages, size};
}
