#include "symbolizer/elf/debug_image.h"

#include "base/bytes.h"
#include "base/parallel.h"

#include <sys/mman.h>

/* An image is the ELF header, the section headers, their names, and then the sections. */
enum {
    NAMES_INDEX = 1,
    HEADERS_START = sizeof(Elf64_Ehdr),
    NAMES_START = HEADERS_START + (SECTION_COUNT + 2) * sizeof(Elf64_Shdr),
    NAMES_SIZE = SECTION_COUNT * 32,
    SECTIONS_START = NAMES_START + NAMES_SIZE,
    SECTION_ALIGNMENT = 8,
};
#define POPULATE_LIMIT (16 * MIB)

static bool is_64_bit(const struct elf_file *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* Stores a field of an Ehdr or Shdr in the class and byte order of `file`. */
#define STORE_FIELD(file, at, type, field, value)                                                  \
    bytes_store((at) + offsetof(type, field), sizeof((type){0}.field),                             \
                elf_file_is_big_endian(file), value)
#define STORE(file, at, type, field, value)                                                        \
    (is_64_bit(file) ? STORE_FIELD(file, at, Elf64_##type, field, value)                           \
                     : STORE_FIELD(file, at, Elf32_##type, field, value))

static size_t section_header_size(const struct elf_file *file)
{
    return is_64_bit(file) ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static void write_file_header(const struct elf_file *file, uint8_t *elf, size_t section_count)
{
    memcpy(elf, file->header.e_ident, EI_NIDENT);
    STORE(file, elf, Ehdr, e_type, file->header.e_type);
    STORE(file, elf, Ehdr, e_machine, file->header.e_machine);
    STORE(file, elf, Ehdr, e_version, EV_CURRENT);
    STORE(file, elf, Ehdr, e_flags, file->header.e_flags);
    STORE(file, elf, Ehdr, e_ehsize, is_64_bit(file) ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    STORE(file, elf, Ehdr, e_shoff, HEADERS_START);
    STORE(file, elf, Ehdr, e_shentsize, section_header_size(file));
    STORE(file, elf, Ehdr, e_shnum, section_count);
    STORE(file, elf, Ehdr, e_shstrndx, NAMES_INDEX);
}

static void write_section_header(const struct elf_file *file, uint8_t *elf, size_t index,
                                 GElf_Shdr header)
{
    uint8_t *at = elf + HEADERS_START + index * section_header_size(file);
    STORE(file, at, Shdr, sh_name, header.sh_name);
    STORE(file, at, Shdr, sh_type, header.sh_type);
    STORE(file, at, Shdr, sh_offset, header.sh_offset);
    STORE(file, at, Shdr, sh_size, header.sh_size);
    STORE(file, at, Shdr, sh_addralign, 1);
}

static size_t space_for(const struct sections *source, enum section section)
{
    return ALIGN_UP(source->stored[section].inflated_size, SECTION_ALIGNMENT);
}

static void lay_out(struct debug_image *image)
{
    const struct sections *source = &image->source;
    uint8_t *elf = (uint8_t *)(uintptr_t)image->elf.bytes;
    struct text names = text_begin((char *)elf + NAMES_START, NAMES_SIZE);
    size_t index = NAMES_INDEX, offset = SECTIONS_START;
    write_section_header(
        source->file, elf, index++,
        (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_offset = NAMES_START, .sh_size = NAMES_SIZE});
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        size_t size = source->stored[section].inflated_size;
        if (size == 0)
            continue;
        text_append(&names, "", 1);
        write_section_header(source->file, elf, index++,
                             (GElf_Shdr){(GElf_Word)names.length, SHT_PROGBITS, .sh_offset = offset,
                                         .sh_size = size});
        text_format(&names, ".debug_%s%s", section_names[section], source->is_split ? ".dwo" : "");
        image->sections[section] = (struct file_view){elf + offset, size};
        offset += space_for(source, section);
    }
    write_file_header(source->file, elf, index);
}

static bool create(struct debug_image *image)
{
    if (image->source.is_plain_file) {
        image->elf = image->source.file->view;
        for (enum section section = 0; section < SECTION_COUNT; section++)
            image->sections[section] = image->source.stored[section].bytes;
        image->loaded = SECTIONS_ALL;
        return true;
    }
    size_t size = SECTIONS_START;
    for (enum section section = 0; section < SECTION_COUNT; section++)
        size += space_for(&image->source, section);
    image->elf = inflate_allocate(size);
    image->is_allocated = image->elf.bytes != NULL;
    if (image->is_allocated)
        lay_out(image);
    return image->is_allocated;
}

struct loading {
    const struct debug_image *image;
    enum section sections[SECTION_COUNT];
    enum inflate_result results[SECTION_COUNT];
};

static void load_section(void *context, size_t task, size_t worker)
{
    (void)worker;
    struct loading *loading = context;
    enum section section = loading->sections[task];
    uintptr_t to = (uintptr_t)loading->image->sections[section].bytes;
    size_t size = loading->image->sections[section].size;
    if (size >= 64 * KIB) /* One call is cheaper than a fault for each page. */
        madvise((void *)ALIGN_DOWN(to, 64 * KIB), MIN(size, POPULATE_LIMIT), MADV_POPULATE_WRITE);
    loading->results[task] = inflate_into(&loading->image->source.stored[section], (void *)to);
}

static bool fail_section(struct debug_image *image, enum section section,
                         enum inflate_result result, struct faultline_error *error)
{
    struct file_view partial = image->sections[section];
    const char *path = image->source.file->path, *name = section_names[section];
    if (partial.size > 0)
        memset((void *)(uintptr_t)partial.bytes, 0, partial.size);
    if (result == INFLATE_NO_MEMORY)
        return error_out_of_memory(error);
    if (result == INFLATE_UNSUPPORTED)
        return error_set(error, FAULTLINE_ERROR_FORMAT,
                         ".debug_%s in %s is compressed in an unknown way, or is too large", name,
                         path);
    return error_set(error, FAULTLINE_ERROR_FORMAT,
                     "%s is damaged: its .debug_%s cannot be decompressed", path, name);
}

bool debug_image_load(struct debug_image *image, unsigned wanted, struct faultline_error *error)
{
    if (!image->source.file || (wanted & ~image->loaded) == 0)
        return true;
    if (!image->elf.bytes && !create(image))
        return error_out_of_memory(error);
    struct loading loading = {.image = image};
    size_t count = 0, bytes = 0;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        const struct packed_bytes *stored = &image->source.stored[section];
        if (wanted & ~image->loaded & SECTION_BIT(section)) {
            loading.sections[count++] = section;
            bytes += stored->compression == COMPRESSION_NONE ? 0 : stored->bytes.size;
        }
    }
    parallel_run_if_large(load_section, &loading, count, bytes);
    image->loaded |= wanted;
    bool is_whole = true;
    for (size_t task = count; task-- > 0;)
        if (loading.results[task] != INFLATE_DONE)
            is_whole = fail_section(image, loading.sections[task], loading.results[task], error);
    return is_whole;
}

void debug_image_release(struct debug_image *image)
{
    if (image->is_allocated)
        file_unmap(&image->elf);
    *image = (struct debug_image){0};
}
