#include "symbolizer/elf/module_symbols.h"

#include "symbolizer/address_sort.h"
#include "symbolizer/elf/inflate.h"

/* Fedora and others compress the functions that .dynsym lacks into a small ELF file. */
static void open_mini_debug_info(struct module_symbols *symbols)
{
    struct elf_section section;
    if (symbols->mini_bytes.bytes ||
        !elf_file_find_section(symbols->binary, ".gnu_debugdata", &section))
        return;
    struct packed_bytes packed = inflate_describe(symbols->binary, &section);
    struct file_view bytes = symbols->mini_bytes = inflate_allocate(packed.inflated_size);
    if (bytes.bytes && inflate_into(&packed, (void *)(uintptr_t)bytes.bytes) == INFLATE_DONE)
        symbols->mini_file = elf_file_open_memory(bytes, symbols->binary->path);
}

static bool read_table(struct module_symbols *symbols, enum symbol_kind kind)
{
    struct symbol_table *table = &symbols->tables[kind];
    if (!symbols->full && symbols->binary)
        open_mini_debug_info(symbols);
    const struct elf_file *sources[] = {symbols->full ? symbols->full : symbols->binary,
                                        symbols->mini_file};
    for (size_t i = 0; i < COUNT(sources); i++)
        if (sources[i] && !symbol_table_add(table, kind, sources[i], symbols->binary))
            return false;
    return symbol_table_finish(table, symbols->may_be_folded);
}

const struct symbol_table *module_symbols_table(struct module_symbols *symbols,
                                                enum symbol_kind kind)
{
    if (!symbols->has_table[kind]) {
        pthread_mutex_lock(&symbols->lock);
        if (!symbols->has_table[kind] && !read_table(symbols, kind)) {
            symbol_table_release(&symbols->tables[kind]);
            symbols->out_of_memory = true;
        }
        symbols->has_table[kind] = true;
        pthread_mutex_unlock(&symbols->lock);
    }
    return &symbols->tables[kind];
}

const struct symbol *module_symbols_find_function(struct module_symbols *symbols, uint64_t address,
                                                  uint64_t *end)
{
    const struct symbol_table *table = module_symbols_table(symbols, SYMBOL_FUNCTION);
    return address_find(table->symbols, table->count, sizeof *table->symbols, address, end);
}

void module_symbols_release(struct module_symbols *symbols)
{
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
        symbol_table_release(&symbols->tables[kind]);
    elf_file_close(symbols->mini_file);
    file_unmap(&symbols->mini_bytes);
}
