#include "unwinder/libunwind/private_copy.h"

#include "base/macros.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* DT_RELRSZ and DT_RELR, which older <elf.h> lack. */
enum { TAG_PACKED_SIZE = 35, TAG_PACKED = 36 };

/* Linkers put the segments' headers right after the file's. */
struct headers {
    ElfW(Ehdr) file;
    ElfW(Phdr) segments[24];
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

/* Data is read rather than mapped: all of it is written to anyway, and a file that is cut short
 * then fails here and not with SIGBUS. */
static bool read_data(const struct private_copy *copy, int fd, const ElfW(Phdr) * segment)
{
    return pread(fd, copy->base + segment->p_vaddr, segment->p_filesz, (off_t)segment->p_offset) ==
           (ssize_t)segment->p_filesz;
}

static bool is_constant(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

/* Neighbours that lie in the file as in memory share one mapping, which is faster. Moves *segment
 * to the last of them. */
static bool map_constants(const struct private_copy *copy, int fd, const ElfW(Phdr) * *segment,
                          const ElfW(Phdr) * end)
{
    const ElfW(Phdr) *first = *segment, *last = first;
    while (last + 1 < end && is_constant(last + 1) &&
           last[1].p_vaddr - last[1].p_offset == first->p_vaddr - first->p_offset)
        last++;
    *segment = last;
    size_t page = getauxval(AT_PAGESZ), start = ALIGN_DOWN(first->p_vaddr, page);
    return first->p_align >= page &&
           mmap(copy->base + start, last->p_vaddr + last->p_filesz - start, PROT_READ | PROT_EXEC,
                MAP_PRIVATE | MAP_FIXED, fd,
                (off_t)ALIGN_DOWN(first->p_offset, page)) != MAP_FAILED;
}

static bool map_segments(struct private_copy *copy, int fd, const struct headers *headers)
{
    const ElfW(Phdr) *end = headers->segments + headers->file.e_phnum;
    for (const ElfW(Phdr) *segment = headers->segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            copy->size = MAX(copy->size, segment->p_vaddr + segment->p_memsz);
    char *base = mmap(NULL, copy->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return false;
    copy->base = base;
    for (const ElfW(Phdr) *segment = headers->segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD &&
            !(is_constant(segment) ? map_constants(copy, fd, &segment, end)
                                   : read_data(copy, fd, segment)))
            return false;
        if (segment->p_type == PT_DYNAMIC)
            copy->dynamic = (const void *)(base + segment->p_vaddr);
    }
    return copy->dynamic != NULL;
}

static size_t value_of(const struct private_copy *copy, long tag)
{
    const ElfW(Dyn) *entry = copy->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static const void *table_of(const struct private_copy *copy, long tag)
{
    return copy->base + value_of(copy, tag);
}

/* Apart from thread-local ones, a library's relocations all store a symbol's address, or its own
 * base, plus an addend. That holds on each CPU whose function pointers are plain addresses. */
static bool relocate(const struct private_copy *copy, long tag, long size_tag,
                     private_copy_importer *import)
{
    const ElfW(Sym) *symbols = table_of(copy, DT_SYMTAB);
    const char *names = table_of(copy, DT_STRTAB);
    const ElfW(Rela) *entry = table_of(copy, tag);
    for (size_t left = value_of(copy, size_tag) / sizeof *entry; left > 0; left--, entry++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
        void *address = copy->base + symbol->st_value;
        if (symbol != symbols && symbol->st_shndx == SHN_UNDEF &&
            !import(names + symbol->st_name, &address) &&
            ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            return false;
        if (entry->r_info != 0)
            *(uintptr_t *)(copy->base + entry->r_offset) =
                (uintptr_t)address + (uintptr_t)entry->r_addend;
    }
    return true;
}

/* An even entry is the place of a word to which the base is added, and an odd one a bitmap of the
 * words that follow. */
static void relocate_packed(const struct private_copy *copy)
{
    const uintptr_t *entry = table_of(copy, TAG_PACKED);
    uintptr_t *next = (uintptr_t *)copy->base;
    for (size_t left = value_of(copy, TAG_PACKED_SIZE) / sizeof *entry; left > 0; left--, entry++) {
        bool is_bitmap = *entry & 1;
        uintptr_t *word = is_bitmap ? next : (uintptr_t *)(copy->base + *entry);
        next = word + (is_bitmap ? 8 * sizeof *entry - 1 : 1);
        for (uintptr_t bits = is_bitmap ? *entry >> 1 : 1; bits != 0; bits >>= 1, word++)
            if (bits & 1)
                *word += (uintptr_t)copy->base;
    }
}

bool private_copy_open(struct private_copy *copy, const char *path, private_copy_importer *import)
{
    *copy = (struct private_copy){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct headers headers;
    bool is_mapped = read_headers(fd, &headers) && map_segments(copy, fd, &headers);
    close(fd);
    if (is_mapped && value_of(copy, DT_GNU_HASH) && relocate(copy, DT_RELA, DT_RELASZ, import) &&
        relocate(copy, DT_JMPREL, DT_PLTRELSZ, import)) {
        relocate_packed(copy);
        return true;
    }
    if (copy->base)
        munmap(copy->base, copy->size);
    return false;
}

void *private_copy_find(const struct private_copy *copy, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
        uintptr_t filter[];
    } *table = table_of(copy, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
    const uint32_t *chains = buckets + table->bucket_count;
    const ElfW(Sym) *symbols = table_of(copy, DT_SYMTAB);
    const char *names = table_of(copy, DT_STRTAB);
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = 33 * hash + (uint8_t)*at;
    for (uint32_t i = buckets[hash % table->bucket_count]; i != 0;
         i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
        if (strcmp(names + symbols[i].st_name, name) == 0)
            return copy->base + symbols[i].st_value;
    return NULL;
}
