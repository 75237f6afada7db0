#include "symbolizer/elf/symbol_table.h"

#include "base/bytes.h"
#include "symbolizer/address_sort.h"
#include "symbolizer/elf/dynamic_symbols.h"
#include "symbolizer/elf/folded_symbols.h"

#include <stdlib.h>

enum { RANK_LOCAL, RANK_WEAK, RANK_GLOBAL };

struct source {
    const struct elf_file *file, *binary;
    Elf_Data *entries;
    struct file_view names;
    struct range descriptors; /* .opd on ppc64 */
};

static bool find_table(const struct elf_file *file, struct elf_section *section)
{
    GElf_Word wanted = file->has_symtab ? SHT_SYMTAB : SHT_DYNSYM;
    for (*section = (struct elf_section){0}; elf_file_next_section(file, section);)
        if (section->header.sh_type == wanted && section->bytes.size > 0)
            return true;
    return false;
}

static Elf_Data *read_table(const struct elf_file *file, struct file_view *names)
{
    struct elf_section table;
    if (!find_table(file, &table))
        return dynamic_symbols_find(file, names);
    Elf_Data *strings = elf_getdata(elf_getscn(file->elf, table.header.sh_link), NULL);
    if (strings && strings->d_buf)
        *names = (struct file_view){strings->d_buf, strings->d_size};
    return elf_getdata(table.handle, NULL);
}

static bool open_source(struct source *source)
{
    struct elf_section descriptors;
    source->entries = read_table(source->file, &source->names);
    if (!source->entries || source->names.size == 0)
        return false;
    if (source->binary && source->file->header.e_machine == EM_PPC64 &&
        elf_file_find_section(source->binary, ".opd", &descriptors))
        source->descriptors = (struct range){
            descriptors.header.sh_addr, descriptors.header.sh_addr + descriptors.header.sh_size};
    return source->names.bytes[source->names.size - 1] == '\0';
}

static uint64_t entry_address(const struct source *source, uint64_t value)
{
    if (source->file->header.e_machine == EM_ARM)
        return value & ~UINT64_C(1); /* which marks Thumb code */
    if (!range_contains(source->descriptors, value))
        return value;
    struct file_view descriptor = elf_file_bytes_at(source->binary, value, NULL);
    return descriptor.size < 8
               ? value
               : bytes_load(descriptor.bytes, 8, elf_file_is_big_endian(source->binary));
}

/* Assembly code often has labels with neither type nor size. Mapping symbols ("$x") and local
 * labels (".L1") are not functions. */
static bool read_label(const struct source *source, const GElf_Sym *entry, struct symbol *symbol)
{
    GElf_Shdr section;
    if (!source->file->has_symtab || symbol->name[0] == '$' || symbol->name[0] == '.' ||
        !gelf_getshdr(elf_getscn(source->file->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return false;
    symbol->addresses.end = section.sh_addr + section.sh_size;
    return true;
}

static bool is_of_kind(const GElf_Sym *entry, enum symbol_kind kind)
{
    int type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    if (kind == SYMBOL_OBJECT)
        return type == STT_OBJECT && entry->st_size > 0;
    return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && entry->st_size == 0);
}

static bool read_symbol(const struct source *source, const GElf_Sym *entry, enum symbol_kind kind,
                        struct symbol *symbol)
{
    if (!is_of_kind(entry, kind) || entry->st_name == 0 || entry->st_name >= source->names.size)
        return false;
    uint64_t start =
        kind == SYMBOL_FUNCTION ? entry_address(source, entry->st_value) : entry->st_value;
    int binding = GELF_ST_BIND(entry->st_info);
    *symbol = (struct symbol){
        .addresses = {start, start + entry->st_size},
        .name = (const char *)source->names.bytes + entry->st_name,
        .rank = binding == STB_LOCAL  ? RANK_LOCAL
                : binding == STB_WEAK ? RANK_WEAK
                                      : RANK_GLOBAL,
        .has_size = entry->st_size > 0,
    };
    return (symbol->has_size || read_label(source, entry, symbol)) && symbol->addresses.end > start;
}

bool symbol_table_add(struct symbol_table *table, enum symbol_kind kind,
                      const struct elf_file *file, const struct elf_file *binary)
{
    struct source source = {.file = file, .binary = binary};
    if (!open_source(&source))
        return true;
    size_t count = source.entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    struct symbol *symbols =
        reallocarray(table->symbols, table->count + count + 1, sizeof *symbols);
    if (!symbols)
        return false;
    table->symbols = symbols;
    GElf_Sym entry;
    for (int i = 0; (size_t)i < count && gelf_getsym(source.entries, i, &entry); i++)
        table->count += read_symbol(&source, &entry, kind, &symbols[table->count]);
    return true;
}

/* Of "__libc_malloc", "__GI___libc_malloc" and "malloc", people know the last. */
static bool is_better_alias(const struct symbol *symbol, const struct symbol *other)
{
    if (symbol->has_size != other->has_size)
        return symbol->has_size;
    if ((symbol->rank > RANK_LOCAL) != (other->rank > RANK_LOCAL))
        return symbol->rank > RANK_LOCAL;
    size_t underscores = strspn(symbol->name, "_"), others = strspn(other->name, "_");
    return underscores != others ? underscores < others : symbol->rank > other->rank;
}

static void merge_symbols(struct symbol *kept, const struct symbol *other, bool may_be_folded)
{
    bool is_folded =
        kept->is_folded ||
        (may_be_folded && kept->has_size && kept->addresses.end == other->addresses.end &&
         names_are_folded(kept->name, other->name,
                          kept->rank == RANK_WEAK || other->rank == RANK_WEAK));
    if (is_better_alias(other, kept))
        *kept = *other;
    kept->is_folded = is_folded;
}

bool symbol_table_finish(struct symbol_table *table, bool may_be_folded)
{
    if (!address_sort(table->symbols, table->count, sizeof *table->symbols))
        return false;
    size_t kept = MIN(table->count, 1);
    for (size_t i = 1; i < table->count; i++) {
        struct symbol *last = &table->symbols[kept - 1], next = table->symbols[i];
        if (next.addresses.start == last->addresses.start) {
            merge_symbols(last, &next, may_be_folded);
        } else if (!last->has_size || !range_contains(last->addresses, next.addresses.start) ||
                   (next.has_size && next.addresses.end >= last->addresses.end)) {
            last->addresses.end = MIN(last->addresses.end, next.addresses.start);
            table->symbols[kept++] = next;
        }
    }
    table->count = kept;
    return true;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    return range_find(table->symbols, table->count, sizeof *table->symbols, address);
}

void symbol_table_release(struct symbol_table *table)
{
    free(table->symbols);
    *table = (struct symbol_table){0};
}
