#include "unwinder/libunwind/private_copy.h"

#include "base/macros.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Older <elf.h> lack these. */
enum { SEGMENT_PROPERTY = 0x6474e553, SEGMENT_SFRAME = 0x6474e554 };

/* Linkers put the program headers right after the file header. */
struct headers {
    ElfW(Ehdr) file;
    ElfW(Phdr) segments[24];
};

struct layout {
    size_t page_size;
    size_t load_count;
    const ElfW(Phdr) * loads[8]; /* in order of address */
    const ElfW(Phdr) * dynamic, *relro, *property;
};

static bool read_headers(int fd, struct headers *headers)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    const ElfW(Ehdr) *file = &headers->file;
    return pread(fd, headers, sizeof *headers, 0) == sizeof *headers &&
           memcmp(file->e_ident, __ehdr_start.e_ident, EI_OSABI) == 0 &&
           file->e_machine == __ehdr_start.e_machine && file->e_type == ET_DYN &&
           file->e_phoff == sizeof *file && file->e_phnum <= COUNT(headers->segments);
}

static struct range pages_of(const struct layout *layout, const ElfW(Phdr) * segment)
{
    return (struct range){ALIGN_DOWN(segment->p_vaddr, layout->page_size),
                          ALIGN_UP(segment->p_vaddr + segment->p_memsz, layout->page_size)};
}

static size_t end_of(const struct layout *layout, size_t load_count)
{
    return load_count > 0 ? pages_of(layout, layout->loads[load_count - 1]).end : 0;
}

static const char *add_load(struct layout *layout, const ElfW(Phdr) * segment, size_t file_size)
{
    bool is_writable = segment->p_flags & PF_W;
    if (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset)
        return "is cut short";
    if (layout->load_count == COUNT(layout->loads) || (is_writable && segment->p_flags & PF_X) ||
        segment->p_memsz < segment->p_filesz ||
        (!is_writable && segment->p_memsz > segment->p_filesz) ||
        (segment->p_vaddr - segment->p_offset) % layout->page_size != 0 ||
        pages_of(layout, segment).start < end_of(layout, layout->load_count))
        return "has an unsupported layout of segments";
    layout->loads[layout->load_count++] = segment;
    return NULL;
}

static const char *add_segment(struct layout *layout, const ElfW(Phdr) * segment, size_t file_size)
{
    switch (segment->p_type) {
    case PT_LOAD:
        return add_load(layout, segment, file_size);
    case PT_DYNAMIC:
        layout->dynamic = segment;
        return NULL;
    case PT_GNU_RELRO:
        layout->relro = segment;
        return NULL;
    case SEGMENT_PROPERTY:
        layout->property = segment;
        return NULL;
    case PT_GNU_STACK:
        return segment->p_flags & PF_X ? "needs an executable stack" : NULL;
    case PT_TLS: /* its relocations decide */
    case PT_NULL:
    case PT_PHDR:
    case PT_NOTE:
    case PT_GNU_EH_FRAME:
    case SEGMENT_SFRAME:
        return NULL;
    default:
        return "has an unsupported kind of segment";
    }
}

/* PROT_BTI, if the CPU has branch target identification and the library was built for it. */
static int find_code_protection(const struct layout *layout, int fd)
{
#ifdef __aarch64__
    enum { CPU_HAS_BTI = 1 << 17, LIBRARY_HAS_BTI = 1, PROTECT_BRANCHES = 0x10 };
    const uint32_t features = 0xc0000000; /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
    uint32_t words[32];
    ssize_t size = layout->property && getauxval(AT_HWCAP2) & CPU_HAS_BTI
                       ? pread(fd, words, MIN(sizeof words, layout->property->p_filesz),
                               (off_t)layout->property->p_offset)
                       : 0;
    /* After the note's header, each property has a type, a size and a padded value. */
    for (size_t i = 4; (ssize_t)(4 * (i + 3)) <= size; i += 2 + ((size_t)words[i + 1] + 7) / 8 * 2)
        if (words[i] == features && words[i + 2] & LIBRARY_HAS_BTI)
            return PROT_EXEC | PROTECT_BRANCHES;
#endif
    (void)layout, (void)fd;
    return PROT_EXEC;
}

/* Data is read and not mapped, because relocation writes to all of its pages anyway. */
static bool map_segment(const struct layout *layout, const ElfW(Phdr) * segment, int fd, char *base)
{
    if (segment->p_flags & PF_W)
        return pread(fd, base + segment->p_vaddr, segment->p_filesz, (off_t)segment->p_offset) ==
               (ssize_t)segment->p_filesz;
    struct range pages = pages_of(layout, segment);
    int protection = PROT_READ | (segment->p_flags & PF_X ? find_code_protection(layout, fd) : 0);
    return mmap(base + pages.start, range_size(pages), protection, MAP_PRIVATE | MAP_FIXED, fd,
                (off_t)ALIGN_DOWN(segment->p_offset, layout->page_size)) != MAP_FAILED;
}

static bool protect_relro(const struct layout *layout, char *base)
{
    if (!layout->relro)
        return true;
    size_t start = ALIGN_DOWN(layout->relro->p_vaddr, layout->page_size);
    size_t end = ALIGN_DOWN(layout->relro->p_vaddr + layout->relro->p_memsz, layout->page_size);
    return end <= end_of(layout, layout->load_count) &&
           mprotect(base + start, end - start, PROT_READ) == 0;
}

/* A library that is linked for 64 KiB pages has large gaps, which would count as address space. */
static void unmap_gaps(const struct layout *layout, char *base)
{
    for (size_t i = 0; i < layout->load_count; i++) {
        size_t start = end_of(layout, i), end = pages_of(layout, layout->loads[i]).start;
        if (start < end)
            munmap(base + start, end - start);
    }
}

static const char *load(struct dynamic_section *library, const struct layout *layout, int fd,
                        symbol_importer *import)
{
    /* Linkers put all writable segments last. */
    library->writable = (struct range){0};
    for (size_t i = 0; i < layout->load_count; i++) {
        const ElfW(Phdr) *segment = layout->loads[i];
        if (!map_segment(layout, segment, fd, library->base))
            return "cannot be mapped";
        library->writable.end = segment->p_vaddr + segment->p_memsz;
        if (!(segment->p_flags & PF_W))
            library->writable.start = pages_of(layout, segment).end;
    }
    library->entries = (const void *)(library->base + layout->dynamic->p_vaddr);
    const char *problem = dynamic_section_relocate(library, import);
    return problem || protect_relro(layout, library->base) ? problem : "cannot be protected";
}

const char *private_copy_open(struct dynamic_section *library, int fd, symbol_importer *import)
{
    struct headers headers;
    struct stat status;
    if (fstat(fd, &status) != 0 || !read_headers(fd, &headers))
        return "is not a library for this CPU";
    struct layout layout = {.page_size = getauxval(AT_PAGESZ)};
    const char *problem = NULL;
    for (size_t i = 0; i < headers.file.e_phnum && !problem; i++)
        problem = add_segment(&layout, &headers.segments[i], (size_t)status.st_size);
    size_t size = end_of(&layout, layout.load_count);
    if (problem || !layout.dynamic || layout.dynamic->p_vaddr >= size)
        return problem ? problem : "has no dynamic section";

    library->base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (library->base == MAP_FAILED)
        return "cannot be mapped";
    problem = load(library, &layout, fd, import);
    if (problem)
        munmap(library->base, size);
    else
        unmap_gaps(&layout, library->base);
    return problem;
}
