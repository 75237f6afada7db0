#include "base/program.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* As in the kernel. */
enum { SCRIPT_LINE_LIMIT = 256, SCRIPT_DEPTH_LIMIT = 5 };

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

bool program_find(char path[PATH_MAX], const char *name)
{
    for (const char *folders = getenv("PATH"); folders && *folders;) {
        size_t length = strcspn(folders, ":");
        struct stat status;
        if (length && text_print(path, PATH_MAX, "%.*s/%s", (int)length, folders, name) &&
            stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

struct segments {
    const ElfW(Phdr) * items;
    size_t count;
};

static const ElfW(Phdr) * find_segment(struct segments segments, unsigned type)
{
    for (size_t i = 0; i < segments.count; i++)
        if (segments.items[i].p_type == type)
            return &segments.items[i];
    return NULL;
}

static const char *own_loader(void)
{
    struct segments own = {(const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    const ElfW(Phdr) *table = find_segment(own, PT_PHDR), *loader = find_segment(own, PT_INTERP);
    return table && loader
               ? text_base_name((const char *)own.items - table->p_vaddr + loader->p_vaddr)
               : NULL;
}

/* "" if the file does not hold all of it. */
static const char *string_at(const struct file_view *file, uint64_t offset)
{
    return offset < file->size && memchr(file->bytes + offset, '\0', file->size - (size_t)offset)
               ? (const char *)file->bytes + offset
               : "";
}

static bool needs_asan(const struct file_view *file, struct segments segments)
{
    const ElfW(Phdr) *dynamic = find_segment(segments, PT_DYNAMIC);
    if (!dynamic || !bytes_within(dynamic->p_offset, dynamic->p_filesz, file->size) ||
        dynamic->p_offset % sizeof(long) != 0)
        return false;
    const ElfW(Dyn) *entries = (const void *)(file->bytes + dynamic->p_offset);
    uint64_t strings = 0, first_needed = 0;
    for (size_t i = 0; i < dynamic->p_filesz / sizeof *entries; i++) {
        if (entries[i].d_tag == DT_STRTAB)
            strings = entries[i].d_un.d_ptr;
        if (entries[i].d_tag == DT_NEEDED && !first_needed)
            first_needed = entries[i].d_un.d_val;
    }
    for (const ElfW(Phdr) *at = segments.items; at < segments.items + segments.count; at++) {
        if (at->p_type != PT_LOAD || strings - at->p_vaddr >= at->p_filesz)
            continue;
        const char *name = string_at(file, strings - at->p_vaddr + at->p_offset + first_needed);
        return strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan");
    }
    return false;
}

static enum program_kind kind_of_elf(const struct file_view *file, const char *path)
{
    const ElfW(Ehdr) *header = (const void *)file->bytes;
    if (file->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return PROGRAM_USUAL;
    if (memcmp(header->e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
        header->e_machine != __ehdr_start.e_machine)
        return PROGRAM_FOREIGN;
    if (!bytes_within(header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr)), file->size) ||
        header->e_phoff % sizeof(long) != 0)
        return PROGRAM_USUAL;
    struct segments segments = {(const void *)(file->bytes + header->e_phoff), header->e_phnum};
    const ElfW(Phdr) *segment = find_segment(segments, PT_INTERP);
    /* A loader can also be started by its own name. */
    const char *loader = text_base_name(segment ? string_at(file, segment->p_offset) : path);
    const char *ours = own_loader();
    if (!segment && strncmp(loader, "ld-", strlen("ld-")) != 0)
        return PROGRAM_STATIC;
    if (ours && strcmp(loader, ours) != 0)
        return PROGRAM_FOREIGN;
    return needs_asan(file, segments) ? PROGRAM_WITH_ASAN : PROGRAM_USUAL;
}

static bool read_interpreter(const struct file_view *file, char interpreter[SCRIPT_LINE_LIMIT])
{
    char line[SCRIPT_LINE_LIMIT] = "";
    if (file->size < 2 || memcmp(file->bytes, "#!", 2) != 0)
        return false;
    memcpy(line, file->bytes + 2, MIN(file->size - 2, sizeof line - 1));
    const char *start = line + strspn(line, " \t");
    return text_print(interpreter, SCRIPT_LINE_LIMIT, "%.*s", (int)strcspn(start, " \t\n"), start);
}

enum program_kind program_kind_of(const char *path)
{
    char interpreter[SCRIPT_LINE_LIMIT];
    struct file_view file;
    for (int depth = 0; depth < SCRIPT_DEPTH_LIMIT && file_map(path, &file, NULL); depth++) {
        enum program_kind kind = kind_of_elf(&file, path);
        bool is_script = read_interpreter(&file, interpreter);
        file_unmap(&file);
        if (!is_script)
            return kind;
        path = interpreter;
    }
    return PROGRAM_USUAL;
}

enum program_kind program_kind_of_command(const char *name)
{
    char path[PATH_MAX];
    if (strchr(name, '/'))
        return program_kind_of(name);
    return program_find(path, name) ? program_kind_of(path) : PROGRAM_USUAL;
}

static bool has_foreign_musl_loader(void)
{
    const char *ours = own_loader();
    struct directory_reader reader = {.fd = open("/lib", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (reader.fd < 0)
        return false;
    const char *name;
    while ((name = directory_next(&reader, NULL)) != NULL)
        if (strncmp(name, "ld-musl-", strlen("ld-musl-")) == 0 &&
            !(ours && strcmp(name, ours) == 0))
            break;
    close(reader.fd);
    return name != NULL;
}

bool program_refuses_preload(enum program_kind kind)
{
    return kind == PROGRAM_FOREIGN || (kind == PROGRAM_STATIC && has_foreign_musl_loader());
}
