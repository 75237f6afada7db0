#include "symbolizer/elf/elf_file.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct file_view bytes_in_file(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (size == 0 || !bytes_within(offset, size, file->view.size))
        return (struct file_view){0};
    return (struct file_view){file->view.bytes + offset, (size_t)size};
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    size_t names;
    GElf_Shdr *header = &section->header;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, header) ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    const char *name = elf_strptr(file->elf, names, header->sh_name);
    section->name = name ? name : "";
    section->bytes =
        bytes_in_file(file, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
    return true;
}

bool elf_file_find_section(const struct elf_file *file, const char *name,
                           struct elf_section *section)
{
    for (*section = (struct elf_section){0}; elf_file_next_section(file, section);)
        if (section->bytes.size > 0 && strcmp(section->name, name) == 0)
            return true;
    return false;
}

static bool next_loaded_section(const struct elf_file *file, struct elf_section *section)
{
    while (elf_file_next_section(file, section))
        if (section->header.sh_flags & SHF_ALLOC)
            return true;
    return false;
}

bool elf_file_is_same_build(const struct elf_file *a, const struct elf_file *b)
{
    struct elf_section first = {0}, second = {0};
    size_t compared = 0;
    for (; next_loaded_section(a, &first); compared++) {
        if (!next_loaded_section(b, &second) || first.header.sh_addr != second.header.sh_addr ||
            first.header.sh_size != second.header.sh_size)
            return false;
        /* Stripping renumbers the sections that .dynsym refers to. */
        if (first.header.sh_type == SHT_PROGBITS && first.bytes.size > 0 && second.bytes.size > 0 &&
            memcmp(first.bytes.bytes, second.bytes.bytes, first.bytes.size) != 0)
            return false;
    }
    return compared > 0 && !next_loaded_section(b, &second);
}

static bool next_segment(const struct elf_file *file, int *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(file->elf, (*index)++, segment))
        if (segment->p_type == PT_LOAD)
            return true;
    return false;
}

/* The section headers come last. An image from a process's memory lacks them, and all else that is
 * not loaded, so it ends within a page of its last segment. */
bool elf_file_is_cut_short(const struct elf_file *file)
{
    const GElf_Ehdr *header = &file->header;
    if (header->e_shnum > 0 &&
        bytes_within(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize,
                     file->view.size))
        return false;
    GElf_Phdr segment;
    uint64_t end = 0;
    for (int index = 0; next_segment(file, &index, &segment);)
        end = MAX(end, segment.p_offset + segment.p_filesz);
    return end > file->view.size ||
           (header->e_shnum > 0 && file->view.size > ALIGN_UP(end, 4 * KIB));
}

uint64_t elf_file_link_base(const struct elf_file *file)
{
    GElf_Phdr first;
    int index = 0;
    if (!next_segment(file, &index, &first))
        return 0;
    return first.p_vaddr - MIN(first.p_offset, first.p_vaddr);
}

struct file_view elf_file_bytes_at(const struct elf_file *file, uint64_t address, bool *executable)
{
    GElf_Phdr segment;
    for (int index = 0; next_segment(file, &index, &segment);) {
        uint64_t skipped = address - segment.p_vaddr;
        if (skipped >= segment.p_filesz)
            continue;
        if (executable)
            *executable = segment.p_flags & PF_X;
        return bytes_in_file(file, segment.p_offset + skipped, segment.p_filesz - skipped);
    }
    return (struct file_view){0};
}

/* GNU's link is a name and an id. DWARF 5 puts three bytes before the name, and a length before the
 * id, and gives the dwz file itself a link with no name. */
bool elf_file_shared_link(const struct elf_file *file, const char **name, struct build_id *id)
{
    struct elf_section link;
    bool is_gnu = elf_file_find_section(file, ".gnu_debugaltlink", &link);
    if (!is_gnu && (!elf_file_find_section(file, ".debug_sup", &link) || link.bytes.size < 3))
        return false;
    *name = (const char *)link.bytes.bytes + (is_gnu ? 0 : 3);
    size_t size = link.bytes.size - (is_gnu ? 0 : 3);
    size_t id_start = strnlen(*name, size) + (is_gnu ? 1 : 2);
    if (id_start >= size)
        return false;
    *id = build_id_from_bytes(*name + id_start, size - id_start);
    return true;
}

static bool is_unit_section(const char *name)
{
    return strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0;
}

static void survey(struct elf_file *file)
{
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_from_bytes(id, (size_t)MAX(id_size, 0));
    const char *linked;
    struct build_id shared_id;
    if (id_size <= 0 && elf_file_shared_link(file, &linked, &shared_id) && linked[0] == '\0')
        file->build_id = shared_id;

    /* A separate debug file keeps the headers of the code that it lacks. */
    file->has_code = file->header.e_phnum > 0 && !elf_file_is_cut_short(file);
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (section.header.sh_type == SHT_NOBITS && strcmp(section.name, ".text") == 0)
            file->has_code = false;
        if (section.bytes.size > 0) {
            file->has_symtab |= section.header.sh_type == SHT_SYMTAB;
            file->has_dwarf |= is_unit_section(section.name);
        }
    }
}

static struct elf_file *begin(struct elf_file fields, const char *name,
                              struct faultline_error *error)
{
    struct elf_file *file = malloc(sizeof *file);
    if (!file) {
        if (fields.is_mapped)
            file_unmap(&fields.view);
        error_out_of_memory(error);
        return NULL;
    }
    *file = fields;
    file->path = strdup(name);
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)(uintptr_t)file->view.bytes, file->view.size);
    if (file->path && gelf_getehdr(file->elf, &file->header)) {
        survey(file);
        return file;
    }
    if (file->path)
        error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not an ELF file", name);
    else
        error_out_of_memory(error);
    elf_file_close(file);
    return NULL;
}

static struct elf_file *open_named(int fd, const char *name, struct faultline_error *error)
{
    struct stat status = {0};
    struct elf_file fields = {.is_mapped = true};
    if (fd < 0 || fstat(fd, &status) != 0) {
        error_from_errno(error, "cannot open %s", name);
        return NULL;
    }
    if (!file_map_descriptor(fd, name, &fields.view, error))
        return NULL;
    const uint64_t facts[] = {status.st_dev, status.st_ino, fields.view.size, fields.view.modified,
                              clock_nanoseconds(status.st_ctim)};
    fields.stamp = text_hash(TEXT_HASH_START, facts, sizeof facts);
    return begin(fields, name, error);
}

struct elf_file *elf_file_open(const char *path, struct faultline_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct elf_file *file = open_named(fd, path, error);
    if (fd >= 0)
        close(fd);
    return file;
}

struct elf_file *elf_file_open_descriptor(int fd, struct faultline_error *error)
{
    char link[32], name[PATH_MAX] = "";
    text_print(link, sizeof link, "/proc/self/fd/%d", fd);
    return open_named(fd, readlink(link, name, sizeof name - 1) > 0 ? name : link, error);
}

struct elf_file *elf_file_open_memory(struct file_view bytes, const char *name)
{
    return begin((struct elf_file){.view = bytes}, name, NULL);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->is_mapped)
        file_unmap(&file->view);
    free(file->path);
    free(file);
}
