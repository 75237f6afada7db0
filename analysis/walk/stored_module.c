#include "analysis/walk/stored_module.h"

#include "base/macros.h"
#include "base/memory.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define IMAGE_LIMIT (64 * KIB)

struct symbols_module *stored_module_files(struct symbols *symbols,
                                           const struct report_module *module)
{
    char replaced[PATH_MAX];
    bool is_replaced = module->deleted && module->build_id_size == 0;
    if (is_replaced)
        text_print(replaced, sizeof replaced, "%s (deleted)", module->path);
    return symbols_module(symbols, is_replaced ? replaced : module->path, module->build_id,
                          module->build_id_size);
}

static bool has_build_id(Elf *elf, const struct report_module *module)
{
    const void *id;
    return module->build_id_size > 0 && dwelf_elf_gnu_build_id(elf, &id) == module->build_id_size &&
           memcmp(id, module->build_id, module->build_id_size) == 0;
}

/* A core file holds the vDSO. A minidump does not, but this machine may have the same one. */
static void open_vdso(struct stored_module *stored, const struct report *report)
{
    struct range range = stored->module->range;
    size_t size = (size_t)MIN(range_size(range), IMAGE_LIMIT);
    if (stored->module->path[0] == '/' || !(stored->image = malloc(size)))
        return;
    bool is_captured = report_read_memory(report, range.start, stored->image, size);
    if (!is_captured &&
        !memory_read(&(struct memory_probe){0}, getauxval(AT_SYSINFO_EHDR), stored->image, size))
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(stored->image, size);
    if (!elf || (!is_captured && !has_build_id(elf, stored->module))) {
        elf_end(elf);
        return;
    }
    stored->elf = elf;
    stored->image_size = size;
    stored->bias = range.start;
}

void stored_module_open(struct stored_module *stored, const struct report *report,
                        struct symbols *symbols, const struct report_module *module)
{
    *stored = (struct stored_module){module, stored_module_files(symbols, module)};
    if (!stored->files)
        return;
    stored->elf = symbols_binary(stored->files);
    stored->bias = module->range.start - symbols_link_base(stored->files);
    if (!stored->elf)
        open_vdso(stored, report);
    if (stored->elf)
        stored->eh_frame = dwarf_getcfi_elf(stored->elf);
}

void stored_module_close(struct stored_module *stored)
{
    dwarf_cfi_end(stored->eh_frame);
    if (stored->image_size > 0)
        elf_end(stored->elf);
    free(stored->image);
}

const uint8_t *stored_module_code(const struct stored_module *stored, uint64_t address,
                                  size_t *size)
{
    uint64_t offset = address - stored->module->range.start;
    if (offset < stored->image_size) {
        *size = stored->image_size - (size_t)offset;
        return (const uint8_t *)stored->image + offset;
    }
    bool is_code = false;
    const uint8_t *bytes =
        stored->elf ? symbols_bytes(stored->files, offset, size, &is_code) : NULL;
    return is_code ? bytes : NULL;
}

static bool read_segment(const struct stored_module *stored, int index, GElf_Phdr *header,
                         struct range *segment)
{
    if (!stored->elf || !gelf_getphdr(stored->elf, index, header))
        return false;
    uint64_t start = stored->bias + header->p_vaddr;
    *segment = (struct range){start, start + header->p_filesz};
    return true;
}

const uint8_t *stored_module_constants(const struct stored_module *stored, uint64_t address,
                                       size_t *size)
{
    const uint8_t *code = stored_module_code(stored, address, size);
    GElf_Phdr header;
    struct range segment;
    for (int i = 0; !code && read_segment(stored, i, &header, &segment); i++)
        if (header.p_type == PT_LOAD && !(header.p_flags & PF_W) &&
            range_contains(segment, address))
            return symbols_bytes(stored->files, address - stored->module->range.start, size, NULL);
    return code;
}

bool stored_module_find_segment(const struct stored_module *stored, uint32_t type,
                                struct range *segment)
{
    GElf_Phdr header;
    for (int i = 0; read_segment(stored, i, &header, segment); i++)
        if (header.p_type == type)
            return true;
    return false;
}

static Dwarf_Frame *find_in(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *rules;
    return cfi && dwarf_cfi_addrframe(cfi, address, &rules) == 0 ? rules : NULL;
}

Dwarf_Frame *stored_module_find_cfi(const struct stored_module *stored, uint64_t address)
{
    Dwarf_Frame *rules = find_in(stored->eh_frame, address - stored->bias);
    if (!rules && stored->files)
        rules = find_in(symbols_debug_frame(stored->files), address - stored->bias);
    return rules;
}
