#include "symbolizer/dwarf/dwarf_view.h"

#include <stdlib.h>

enum { NAMES_CAPACITY = SECTION_COUNT * 32 };

static Elf_Data *add_section(Elf *elf, GElf_Shdr header, struct file_view bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    header.sh_size = bytes.size;
    Elf_Data *data = section && gelf_update_shdr(section, &header) ? elf_newdata(section) : NULL;
    if (data) {
        data->d_buf = (void *)(uintptr_t)bytes.bytes;
        data->d_size = bytes.size;
    }
    return data;
}

static bool fill(Elf *elf, const struct sections *sections, char buffer[NAMES_CAPACITY])
{
    GElf_Ehdr header = sections->file->header;
    header.e_shstrndx = 1;
    header.e_phnum = 0;
    struct file_view table = {(const uint8_t *)buffer, NAMES_CAPACITY};
    if (!gelf_newehdr(elf, header.e_ident[EI_CLASS]) || !gelf_update_ehdr(elf, &header) ||
        !add_section(elf, (GElf_Shdr){.sh_type = SHT_STRTAB}, table))
        return false;

    struct text names = text_begin(buffer, NAMES_CAPACITY);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (sections->bytes[section].size == 0)
            continue;
        text_append(&names, "", 1);
        GElf_Shdr named = {.sh_name = (GElf_Word)names.length, .sh_type = SHT_PROGBITS};
        text_format(&names, ".debug_%s%s", section_names[section],
                    sections->is_split ? ".dwo" : "");
        if (!add_section(elf, named, sections->bytes[section]))
            return false;
    }
    return true;
}

Dwarf *dwarf_view_open(const struct sections *sections)
{
    if (!sections->file)
        return NULL;
    char *names = calloc(1, NAMES_CAPACITY);
    Elf *elf = names ? elf_clone(sections->file->elf, ELF_C_EMPTY) : NULL;
    Dwarf *dwarf =
        elf && fill(elf, sections, names) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf) {
        elf_end(elf);
        free(names);
    }
    return dwarf; /* NOLINT(clang-analyzer-unix.Malloc): the first section holds `names` */
}

void dwarf_view_close(Dwarf *dwarf)
{
    if (!dwarf)
        return;
    Elf *elf = dwarf_getelf(dwarf);
    void *names = elf_getdata(elf_getscn(elf, 1), NULL)->d_buf;
    dwarf_end(dwarf);
    elf_end(elf);
    free(names);
}
