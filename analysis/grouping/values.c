#include "analysis/grouping/values.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <gelf.h>

struct term values_make_unknown(struct values *values)
{
    values->symbol_count++;
    return (struct term){(uint8_t)MIN(values->symbol_count, VALUES_SYMBOL_LIMIT)};
}

static bool terms_are_equal(struct term a, struct term b)
{
    return a.symbol == b.symbol && a.offset == b.offset;
}

static bool overlap(struct term a, unsigned a_size, struct term b, unsigned b_size)
{
    return a.symbol == b.symbol && (b.offset - a.offset < a_size || a.offset - b.offset < b_size);
}

struct term values_load(struct values *values, struct term address, unsigned size)
{
    for (size_t i = 0; size == sizeof(uint64_t) && i < values->store_count; i++) {
        if (terms_are_equal(values->stores[i].address, address))
            return values->stores[i].value;
    }
    struct term loaded = values_make_unknown(values);
    values->symbols[loaded.symbol] =
        (struct values_symbol){.load_size = (uint8_t)size, .address = address};
    return loaded;
}

void values_store(struct values *values, struct term address, unsigned size, struct term value)
{
    for (size_t i = 1; i < COUNT(values->symbols); i++) {
        struct values_symbol *symbol = &values->symbols[i];
        if (overlap(symbol->address, symbol->load_size, address, size))
            symbol->load_size = 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < values->store_count; i++) {
        if (!overlap(values->stores[i].address, sizeof(uint64_t), address, size))
            values->stores[kept++] = values->stores[i];
    }
    if (size == sizeof(uint64_t) && kept < COUNT(values->stores))
        values->stores[kept++] = (struct values_store){address, value};
    values->store_count = kept;
}

void values_forget_memory(struct values *values)
{
    for (size_t i = 1; i < COUNT(values->symbols); i++)
        values->symbols[i].load_size = 0;
    values->store_count = 0;
}

bool values_bind(struct values *values, struct term term, uint64_t value)
{
    struct values_symbol *symbol = &values->symbols[term.symbol];
    if (values->symbol_count > VALUES_SYMBOL_LIMIT)
        return true;
    if (term.symbol == 0 || symbol->is_known)
        return symbol->value + term.offset == value;
    symbol->is_known = true;
    symbol->value = value - term.offset;
    return true;
}

static bool is_in_segment(Elf *elf, uint64_t address, uint32_t type, uint32_t without_flags)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == type && !(header.p_flags & without_flags) &&
            address - header.p_vaddr < header.p_memsz)
            return true;
    }
    return false;
}

/* Only an address in the module itself, and none that another module could have replaced. */
static bool read_relocated(const struct stored_module *module, uint64_t address, uint64_t *value)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        GElf_Shdr header;
        GElf_Rela entry;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *entries = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
            if (entry.r_offset == address - module->bias) {
                *value = module->bias + (uint64_t)entry.r_addend;
                return GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE;
            }
        }
    }
    return false;
}

/* A module's file gives what cannot have changed since it was loaded, such as a vtable. */
static bool read_memory(const struct values *values, uint64_t address, size_t size, uint64_t *value)
{
    const struct stored_module *module = values->code->module;
    uint8_t captured[sizeof *value];
    const uint8_t *bytes = NULL;
    size_t available = size;
    if (report_read_memory(values->report, address, captured, size))
        bytes = captured;
    else if (is_in_segment(module->elf, address - module->bias, PT_LOAD, PF_W))
        bytes =
            symbols_bytes(module->files, address - module->module->range.start, &available, NULL);
    else if (is_in_segment(module->elf, address - module->bias, PT_GNU_RELRO, 0))
        return size == sizeof *value && read_relocated(module, address, value);
    if (!bytes || available < size)
        return false;
    *value = bytes_load(bytes, size, false);
    return true;
}

/* A load's address is made of earlier symbols, so the recursion ends. */
bool values_evaluate(const struct values *values, struct term term, uint64_t *value)
{
    const struct values_symbol *symbol = &values->symbols[term.symbol];
    uint64_t address, base = symbol->value;
    if (values->symbol_count > VALUES_SYMBOL_LIMIT)
        return false;
    if (term.symbol != 0 && !symbol->is_known &&
        (symbol->load_size == 0 || !values_evaluate(values, symbol->address, &address) ||
         !read_memory(values, address, symbol->load_size, &base)))
        return false;
    *value = base + term.offset;
    return true;
}
