#include "analysis/grouping/callee.h"

#include "unwinder/methods/code.h"

#include <gelf.h>
#include <string.h>

enum { STUB_LENGTH = 2 }; /* instructions: a landing pad, and the jump */

size_t callee_count_relative(Elf_Data *relocations, uint64_t below)
{
    size_t low = 0, high = relocations ? relocations->d_size / sizeof(Elf64_Rela) : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        GElf_Rela entry;
        if (gelf_getrela(relocations, (int)middle, &entry) && entry.r_offset < below &&
            (entry.r_info == R_X86_64_RELATIVE || entry.r_info == R_AARCH64_RELATIVE))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A function that a module calls through its global offset table. */
struct import {
    const char *name;
    uint64_t slot;
};

static void search_section(const struct stored_module *module, Elf_Scn *section,
                           struct import *import)
{
    GElf_Shdr header, table_header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
        return;
    Elf_Scn *table = elf_getscn(module->elf, header.sh_link);
    if (!gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
        return;
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela relocation;
    for (int i = (int)callee_count_relative(relocations, UINT64_MAX);
         gelf_getrela(relocations, i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        struct import found = {.slot = module->bias + relocation.r_offset};
        if (index != 0 && (import->name || found.slot == import->slot) &&
            gelf_getsym(symbols, index, &symbol))
            found.name = elf_strptr(module->elf, table_header.sh_link, symbol.st_name);
        if (found.name && (!import->name || strcmp(found.name, import->name) == 0)) {
            *import = found;
            return;
        }
    }
}

/* Given the name or the slot, adds the other if the module has it. The PLT's comes last. */
static struct import complete_import(const struct stored_module *module, struct import import)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
        search_section(module, section, &import);
    return import;
}

struct callee callee_find(const struct stored_module *module, const char *symbol)
{
    struct callee callee = {.slot = complete_import(module, (struct import){symbol}).slot};
    struct symbols_function function;
    if (symbols_find_function_named(module->files, symbol, &function))
        callee.address = module->module->range.start + function.offsets.start;
    return callee;
}

/* The slot through which a stub jumps, or 0. */
static uint64_t find_slot_of_stub(const struct walk_target *target, uint64_t address)
{
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < STUB_LENGTH && code_decode(target, &window, address, &next); i++) {
        if (next.flow == FLOW_JUMP && next.destination.kind == EFFECT_LOAD &&
            next.destination.base == REGISTER_NONE)
            return (uint64_t)next.destination.offset;
        if (next.flow != FLOW_NEXT)
            break;
        address += next.size;
    }
    return 0;
}

static uint64_t find_slot(const struct walk_target *target, const struct effect *destination)
{
    if (destination->base != REGISTER_NONE)
        return 0;
    return destination->kind == EFFECT_LOAD
               ? (uint64_t)destination->offset
               : find_slot_of_stub(target, (uint64_t)destination->offset);
}

bool callee_is_called(struct callee callee, const struct walk_target *target,
                      const struct instruction *instruction)
{
    const struct effect *destination = &instruction->destination;
    if (instruction->flow != FLOW_CALL || destination->base != REGISTER_NONE)
        return false;
    uint64_t address = destination->kind == EFFECT_SET ? (uint64_t)destination->offset : 0;
    uint64_t slot = find_slot(target, destination);
    return (address != 0 && address == callee.address) || (slot != 0 && slot == callee.slot);
}

const char *callee_find_import(const struct stored_module *module, const struct walk_target *target,
                               const struct effect *destination)
{
    uint64_t slot = find_slot(target, destination);
    return slot != 0 ? complete_import(module, (struct import){.slot = slot}).name : NULL;
}

const char *callee_find_name(const struct stored_module *module, const struct walk_target *target,
                             const struct effect *destination)
{
    const char *import = callee_find_import(module, target, destination);
    uint64_t offset = (uint64_t)destination->offset - module->module->range.start;
    struct symbols_function function;
    if (import || destination->kind != EFFECT_SET ||
        !symbols_find_function(module->files, offset, &function) ||
        function.offsets.start != offset)
        return import;
    return function.name;
}
