#include "analysis/grouping/values.h"

#include "analysis/grouping/callee.h"
#include "base/bytes.h"
#include "base/macros.h"

#include <gelf.h>
#include <string.h>

enum { STEP_LIMIT = 64, TABLE_WORD_LIMIT = 2048 };

struct term values_make_unknown(struct values *values)
{
    values->symbol_count++;
    return (struct term){(uint8_t)MIN(values->symbol_count, VALUES_SYMBOL_LIMIT)};
}

struct term values_make_sum(struct values *values, struct term base, struct term index,
                            unsigned scale)
{
    struct term sum = values_make_unknown(values);
    values->symbols[sum.symbol] =
        (struct values_symbol){.scale = (uint8_t)scale, .address = base, .index = index};
    return sum;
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
    values->symbols[loaded.symbol] = (struct values_symbol){
        .load_size = (uint8_t)size, .size = size % sizeof(uint64_t), .address = address};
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
    return symbol->size == 0 || symbol->value >> 8 * symbol->size == 0;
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

static bool relocate(const struct stored_module *module, Elf_Data *entries, uint64_t address,
                     uint64_t *words, size_t count)
{
    uint64_t start = address - module->bias;
    size_t relative_count = callee_count_relative(entries, UINT64_MAX);
    GElf_Rela entry;
    for (size_t i = callee_count_relative(entries, start); gelf_getrela(entries, (int)i, &entry);
         i++) {
        uint64_t index = (entry.r_offset - start) / sizeof *words;
        if (index < count && GELF_R_TYPE(entry.r_info) != R_X86_64_RELATIVE)
            return false;
        if (index < count)
            words[index] = module->bias + (uint64_t)entry.r_addend;
        else if (i < relative_count)
            i = relative_count - 1;
    }
    return true;
}

/* Reads words that only the loader writes. Fails if another module may have given one of them. */
static bool read_relocated(const struct stored_module *module, uint64_t address, uint64_t *words,
                           size_t count)
{
    size_t size;
    const uint8_t *bytes =
        symbols_bytes(module->files, address - module->module->range.start, &size, NULL);
    if (!bytes || size / sizeof *words < count)
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = bytes_load(bytes + i * sizeof *words, sizeof *words, false);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            header.sh_flags & SHF_ALLOC &&
            !relocate(module, elf_getdata(section, NULL), address, words, count))
            return false;
    }
    return true;
}

static bool is_read_only(const struct stored_module *module, uint64_t address)
{
    return is_in_segment(module->elf, address - module->bias, PT_LOAD, PF_W);
}

static bool is_relocated(const struct stored_module *module, uint64_t address)
{
    return is_in_segment(module->elf, address - module->bias, PT_GNU_RELRO, 0);
}

/* Only the end of a C++ object's life changes its pointer to its vtable. */
static bool points_to_vtable(const struct stored_module *module, uint64_t pointer)
{
    struct symbols_function object;
    return range_contains(module->module->range, pointer) &&
           symbols_find_object(module->files, pointer - module->module->range.start, &object) &&
           strncmp(object.name, "_ZTV", 4) == 0;
}

static bool read_captured(const struct values *values, uint64_t address, size_t size,
                          uint8_t *bytes)
{
    const struct stored_module *module = values->code->module;
    return report_read_memory(values->report, address, bytes, size) &&
           (!values->unchanged || range_contains(*values->unchanged, address) ||
            points_to_vtable(module, bytes_load(bytes, size, false)));
}

/* A module's file gives what cannot have changed since it was loaded, such as a vtable. Of what the
 * loader may write, only an address in the module is sure to be right. */
bool values_read_memory(const struct values *values, uint64_t address, size_t size, uint64_t *value)
{
    const struct stored_module *module = values->code->module;
    uint8_t captured[sizeof *value];
    const uint8_t *bytes = NULL;
    size_t available = size;
    if (read_captured(values, address, size, captured))
        bytes = captured;
    else if (is_read_only(module, address))
        bytes =
            symbols_bytes(module->files, address - module->module->range.start, &available, NULL);
    else if (is_relocated(module, address))
        return size == sizeof *value && read_relocated(module, address, value, 1) &&
               range_contains(module->module->range, *value);
    if (!bytes || available < size)
        return false;
    *value = bytes_load(bytes, size, false);
    return true;
}

/* A symbol is made of earlier ones, but a sum may use one twice, so the steps are counted. */
static bool evaluate(const struct values *values, struct term term, uint64_t *value, int *steps)
{
    const struct values_symbol *symbol = &values->symbols[term.symbol];
    uint64_t address, index, base = symbol->value;
    if (term.symbol != 0 && !symbol->is_known) {
        if ((symbol->load_size == 0 && symbol->scale == 0) || --*steps < 0 ||
            !evaluate(values, symbol->address, &address, steps))
            return false;
        if (symbol->scale == 0 ? !values_read_memory(values, address, symbol->load_size, &base)
                               : !evaluate(values, symbol->index, &index, steps))
            return false;
        if (symbol->scale != 0)
            base = address + index * symbol->scale;
    }
    *value = base + term.offset;
    return true;
}

bool values_evaluate(const struct values *values, struct term term, uint64_t *value)
{
    return values->symbol_count <= VALUES_SYMBOL_LIMIT &&
           evaluate(values, term, value, &(int){STEP_LIMIT});
}

bool values_agree_with(const struct values *values, struct range memory)
{
    for (size_t i = 1; i <= MIN(values->symbol_count, VALUES_SYMBOL_LIMIT); i++) {
        const struct values_symbol *symbol = &values->symbols[i];
        uint64_t address, held;
        if (symbol->is_known && symbol->load_size != 0 &&
            values_evaluate(values, symbol->address, &address) && range_contains(memory, address) &&
            values_read_memory(values, address, symbol->load_size, &held) && held != symbol->value)
            return false;
    }
    return true;
}

/* The part of an unknown address that is known: where it would be if the index were 0. */
static uint64_t find_origin(const struct values *values, struct term address)
{
    const struct values_symbol *sum = &values->symbols[address.symbol];
    uint64_t base = 0, index = 0;
    if (sum->scale != 0 && !values_evaluate(values, sum->address, &base))
        base = sum->address.offset;
    if (sum->scale == 1)
        values_evaluate(values, sum->index, &index);
    return base + index + address.offset;
}

size_t values_list_table(const struct values *values, struct term term, uint64_t *functions,
                         size_t limit)
{
    const struct stored_module *module = values->code->module;
    const struct values_symbol *load = &values->symbols[term.symbol];
    if (values->symbol_count > VALUES_SYMBOL_LIMIT || load->load_size != sizeof *functions ||
        term.offset != 0)
        return 0;
    uint64_t origin = find_origin(values, load->address), base = module->module->range.start;
    struct symbols_function table;
    if ((!is_read_only(module, origin) && !is_relocated(module, origin)) ||
        !symbols_find_object(module->files, origin - base, &table))
        return 0;
    uint64_t words[TABLE_WORD_LIMIT], size = range_size(table.offsets) / sizeof *words;
    if (size > COUNT(words) || !read_relocated(module, base + table.offsets.start, words, size))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        size_t known = 0;
        while (known < count && functions[known] != words[i])
            known++;
        if (known < count || !stored_module_code(module, words[i], &(size_t){0}))
            continue;
        if (count == limit)
            return 0;
        functions[count++] = words[i];
    }
    return count;
}
