#include "symbolizer/dwarf/handle.h"

#include <elfutils/libdwfl.h>
#include <errno.h>

Dwarf *handle_open(const struct debug_image *image)
{
    Elf *elf = elf_memory((char *)(uintptr_t)image->elf.bytes, image->elf.size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        elf_end(elf);
    return dwarf;
}

void handle_close(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    dwarf_end(dwarf);
    elf_end(elf);
}

bool handle_fail(const struct debug_image *image, struct faultline_error *error)
{
    /* libdw's error codes are private, but errno shows that malloc() failed. */
    if (errno == ENOMEM)
        return error_out_of_memory(error);
    return error_set(error, FAULTLINE_ERROR_FORMAT, "libdw %s cannot read all of %s: %s",
                     dwfl_version(NULL), image->source.file->path, dwarf_errmsg(-1));
}
