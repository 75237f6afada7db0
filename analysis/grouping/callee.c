#include "analysis/grouping/callee.h"

#include "unwinder/methods/code.h"

#include <gelf.h>
#include <string.h>

enum { STUB_LENGTH = 2 }; /* instructions: a landing pad, and the jump */

static uint64_t find_slot(Elf *elf, Elf_Scn *section, const char *name)
{
    GElf_Shdr header, table_header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
        return 0;
    Elf_Scn *table = elf_getscn(elf, header.sh_link);
    if (!gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
        return 0;
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        const char *found = index != 0 && gelf_getsym(symbols, index, &symbol)
                                ? elf_strptr(elf, table_header.sh_link, symbol.st_name)
                                : NULL;
        if (found && strcmp(found, name) == 0)
            return relocation.r_offset;
    }
    return 0;
}

struct callee callee_find(const struct stored_module *module, const char *symbol)
{
    struct callee callee = {0};
    struct symbols_function function;
    if (symbols_find_function_named(module->files, symbol, &function))
        callee.address = module->module->range.start + function.offsets.start;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        uint64_t slot = find_slot(module->elf, section, symbol);
        if (slot != 0)
            callee.slot = module->bias + slot;
    }
    return callee;
}

static bool goes_to(struct callee callee, const struct effect *destination)
{
    uint64_t expected = destination->kind == EFFECT_LOAD ? callee.slot : callee.address;
    return destination->base == REGISTER_NONE && expected != 0 &&
           (uint64_t)destination->offset == expected;
}

static bool is_stub_of(struct callee callee, const struct walk_target *target, uint64_t address)
{
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < STUB_LENGTH && code_decode(target, &window, address, &next); i++) {
        if (next.flow != FLOW_NEXT)
            return next.flow == FLOW_JUMP && goes_to(callee, &next.destination);
        address += next.size;
    }
    return false;
}

bool callee_is_called_by(struct callee callee, const struct walk_target *target,
                         const struct instruction *instruction)
{
    const struct effect *destination = &instruction->destination;
    return instruction->flow == FLOW_CALL &&
           (goes_to(callee, destination) ||
            (callee.slot != 0 && destination->kind == EFFECT_SET &&
             destination->base == REGISTER_NONE &&
             is_stub_of(callee, target, (uint64_t)destination->offset)));
}
