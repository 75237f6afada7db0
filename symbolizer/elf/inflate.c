#include "symbolizer/elf/inflate.h"

#include "base/bytes.h"

#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#define SIZE_LIMIT (UINT64_C(16) << 30)
#define POPULATE_LIMIT (16 * MIB)
#define XZ_MEMORY_LIMIT (256 * MIB)
enum { RATIO_LIMIT = 4096, XZ_RATIO_LIMIT = 256 };
enum { ELF_COMPRESSION_ZSTD = 2 }; /* which older <elf.h> lack */

static struct packed_bytes after_header(struct file_view bytes, size_t header_size,
                                        enum compression compression, uint64_t inflated_size)
{
    struct file_view rest = {bytes.bytes + header_size, bytes.size - header_size};
    return (struct packed_bytes){compression, rest, inflated_size};
}

static struct packed_bytes describe_standard(const struct elf_file *file,
                                             const struct elf_section *section)
{
    GElf_Chdr header;
    size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (section->bytes.size < header_size || !gelf_getchdr(section->handle, &header) ||
        (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != ELF_COMPRESSION_ZSTD))
        return (struct packed_bytes){0};
    bool is_zlib = header.ch_type == ELFCOMPRESS_ZLIB;
    return after_header(section->bytes, header_size, is_zlib ? COMPRESSION_ZLIB : COMPRESSION_ZSTD,
                        header.ch_size);
}

/* The older GNU form: "ZLIB", then the size. */
static struct packed_bytes describe_gnu(struct file_view bytes)
{
    if (bytes.size < 12 || memcmp(bytes.bytes, "ZLIB", 4) != 0)
        return (struct packed_bytes){0};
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
        return (struct packed_bytes){COMPRESSION_XZ, bytes, (uint64_t)bytes.size * XZ_RATIO_LIMIT};
    return (struct packed_bytes){COMPRESSION_NONE, bytes, bytes.size};
}

static bool inflate_zlib(struct file_view from, void *to, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool inflated = state && libdeflate_zlib_decompress(state, from.bytes, from.size, to, size,
                                                        NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return inflated;
}

static bool inflate_xz(struct file_view from, void *to, size_t size)
{
    uint64_t memory_limit = XZ_MEMORY_LIMIT;
    size_t read = 0, written = 0;
    return lzma_stream_buffer_decode(&memory_limit, 0, NULL, from.bytes, &read, from.size, to,
                                     &written, size) == LZMA_OK;
}

static bool inflate_into(const struct packed_bytes *packed, void *to, size_t size)
{
    switch (packed->compression) {
    case COMPRESSION_ZLIB:
        return inflate_zlib(packed->bytes, to, size);
    case COMPRESSION_ZSTD:
        return ZSTD_decompress(to, size, packed->bytes.bytes, packed->bytes.size) == size;
    case COMPRESSION_XZ:
        return inflate_xz(packed->bytes, to, size);
    default:
        return false;
    }
}

struct file_view inflate_bytes(const struct packed_bytes *packed)
{
    uint64_t claimed = packed->inflated_size;
    if (claimed > MIN(SIZE_LIMIT, SIZE_MAX) || claimed / RATIO_LIMIT > packed->bytes.size)
        return (struct file_view){0};
    size_t size = (size_t)claimed;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return (struct file_view){0};
    /* Faulting pages in one by one would take a third as long as the inflating itself. */
    madvise(pages, size, MADV_HUGEPAGE);
    if (packed->compression != COMPRESSION_XZ)
        madvise(pages, MIN(size, POPULATE_LIMIT), MADV_POPULATE_WRITE);
    struct file_view inflated = {pages, size};
    if (!inflate_into(packed, pages, size))
        file_unmap(&inflated);
    return inflated;
}
