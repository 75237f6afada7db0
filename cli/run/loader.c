#include "cli/run/loader.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/common/program_path.h"

#include <gelf.h>

/* The loader's file name; "" for an executable that has none, and NULL for any other file. */
static const char *loader_name(const struct file_view *file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)(uintptr_t)file->bytes, file->size);
    const char *name = elf_kind(elf) == ELF_K_ELF ? "" : NULL;
    GElf_Phdr segment;
    for (int i = 0; name && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP &&
            bytes_within(segment.p_offset, segment.p_filesz, file->size) &&
            memchr(file->bytes + segment.p_offset, '\0', segment.p_filesz))
            name = text_base_name((const char *)file->bytes + segment.p_offset);
    elf_end(elf);
    return name;
}

enum loader_kind loader_of(const char *program)
{
    char found[PATH_MAX];
    if (!strchr(program, '/') && program_path_find(found, program))
        program = found;
    struct file_view theirs, ours;
    file_map(program, &theirs, NULL);
    file_map("/proc/self/exe", &ours, NULL);
    const char *their_loader = loader_name(&theirs), *our_loader = loader_name(&ours);
    enum loader_kind kind = LOADER_USUAL;
    if (their_loader && our_loader && strcmp(their_loader, our_loader) != 0 &&
        strcmp(text_base_name(program), our_loader) != 0)
        kind = their_loader[0] ? LOADER_FOREIGN : LOADER_NONE;
    file_unmap(&theirs);
    file_unmap(&ours);
    return kind;
}
