#include "cli/doctor/binary.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

struct inspection {
    struct binary *binary;
    Elf *elf;
    Dwarf_CFI *eh_frame, *debug_frame; /* either may be NULL */
    struct range code;
};

/* The end of the row of call frame information that holds an address, or 0. */
static Dwarf_Addr covered_until(Dwarf_CFI *table, Dwarf_Addr address)
{
    Dwarf_Addr end = 0;
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(table, address, &frame) == 0) {
        dwarf_frame_info(frame, NULL, &end, NULL);
        free(frame);
    }
    return end;
}

static void examine_segments(struct binary *binary, Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        binary->has_interpreter |= segment.p_type == PT_INTERP;
        binary->has_unwind_index |= segment.p_type == PT_GNU_EH_FRAME;
    }
}

static void examine_dynamic(struct binary *binary, Elf_Data *data)
{
    GElf_Dyn entry;
    bool is_program = binary->has_interpreter;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        binary->needs_libraries |= entry.d_tag == DT_NEEDED;
        binary->has_auditors |= entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT;
        is_program |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
    }
    binary->is_library = !is_program;
}

static void examine_symbols(struct inspection *inspection, Elf_Data *data, size_t names)
{
    struct binary *binary = inspection->binary;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(inspection->elf, names, symbol.st_name);
        if (!name)
            continue;
        binary->calls_handler |= strcmp(name, "faultline_init") == 0;
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
            !range_contains(inspection->code, symbol.st_value))
            continue;
        binary->function_count++;
        if (covered_until(inspection->eh_frame, symbol.st_value))
            continue;
        if (covered_until(inspection->debug_frame, symbol.st_value))
            binary->debug_only_count++;
        else if (binary->uncovered_count++ == 0)
            binary->uncovered = name;
    }
}

static void examine_code(struct inspection *inspection, uint64_t link_base)
{
    enum { GAP_STEP = 16 };
    struct binary *binary = inspection->binary;
    struct range code = inspection->code;
    binary->code_size = range_size(code);
    for (size_t i = 0; i < COUNT(binary->samples); i++)
        binary->samples[i] = code.start - link_base + i * range_size(code) / COUNT(binary->samples);
    for (uint64_t address = code.start; address < code.end;) {
        uint64_t end = covered_until(inspection->eh_frame, address);
        end = end ? end : covered_until(inspection->debug_frame, address);
        binary->covered_size += end > address ? end - address : 0;
        address = end > address ? end : ALIGN_UP(address + 1, GAP_STEP);
    }
}

static void examine_sections(struct inspection *inspection)
{
    Elf *elf = inspection->elf;
    Elf_Scn *symbols = NULL;
    GElf_Shdr header;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        inspection->binary->has_symbol_table |= header.sh_type == SHT_SYMTAB;
        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !symbols))
            symbols = section;
        else if (header.sh_type == SHT_DYNAMIC)
            examine_dynamic(inspection->binary, elf_getdata(section, NULL));
        else if (name && strcmp(name, ".text") == 0 && elf_rawdata(section, NULL) &&
                 header.sh_type == SHT_PROGBITS && header.sh_addr < INT64_MAX)
            inspection->code = (struct range){header.sh_addr, header.sh_addr + header.sh_size};
    }
    if (gelf_getshdr(symbols, &header))
        examine_symbols(inspection, elf_getdata(symbols, NULL), header.sh_link);
}

void binary_examine(struct binary *binary, struct symbols_module *module)
{
    Elf *elf = symbols_binary(module);
    struct inspection inspection = {binary, elf, dwarf_getcfi_elf(elf),
                                    symbols_debug_frame(module)};
    *binary = (struct binary){0};
    examine_segments(binary, elf);
    examine_sections(&inspection);
    examine_code(&inspection, symbols_link_base(module));
    dwarf_cfi_end(inspection.eh_frame);
}
