#include "symbolizer/cache/boundaries.h"

#include "symbolizer/address_sort.h"
#include "symbolizer/dwarf/scopes.h"

enum { BOUNDARY_LIMIT = CACHE_ENTRY_SIZE_LIMIT / sizeof(struct stored_span) };

static bool sort_without_repeats(struct buffer *numbers)
{
    uint64_t *items = (void *)numbers->bytes;
    if (numbers->has_failed || !address_sort(items, BUFFER_COUNT(numbers, uint64_t), sizeof *items))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(numbers, uint64_t); i++)
        if (kept == 0 || items[i] != items[kept - 1])
            items[kept++] = items[i];
    numbers->size = kept * sizeof *items;
    return true;
}

static void add_address(const struct symbols_module *module, struct buffer *offsets,
                        uint64_t address)
{
    uint64_t offset = address - module->link_base;
    BUFFER_APPEND(offsets, offset);
}

static void add_range(const struct symbols_module *module, struct buffer *offsets,
                      struct range addresses)
{
    add_address(module, offsets, addresses.start);
    add_address(module, offsets, addresses.end);
}

/* A unit also describes code that the linker dropped, or took from another unit. */
static bool add_unit(struct symbols_module *module, struct buffer *offsets, Dwarf_Off unit)
{
    struct worker *worker = &module->workers[0];
    struct buffer found = {0};
    Dwarf_Off owner;
    struct open_unit *open = unit_shelf_get(module, worker, unit);
    if (open) {
        line_table_list_addresses(&open->lines.table, &found);
        scopes_list_boundaries(open->root, open->split.base, &found);
    }
    unit_shelf_clear(worker);
    bool added = sort_without_repeats(&found) && !worker->arena.exhausted;
    const uint64_t *addresses = (const void *)found.bytes;
    for (size_t i = 0; added && i < BUFFER_COUNT(&found, uint64_t); i++)
        if (unit_map_find(&module->units, addresses[i], &owner) && owner == unit)
            add_address(module, offsets, addresses[i]);
    buffer_release(&found);
    return added && BUFFER_COUNT(offsets, uint64_t) <= BOUNDARY_LIMIT;
}

static bool add_units(struct symbols_module *module, struct buffer *offsets)
{
    struct buffer units = {0};
    const struct buffer *const kinds[] = {&module->units.listed, &module->units.unlisted};
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        const struct unit_span *spans = (const void *)kinds[kind]->bytes;
        for (size_t i = 0; i < BUFFER_COUNT(kinds[kind], *spans); i++) {
            add_range(module, offsets, spans[i].addresses);
            BUFFER_APPEND(&units, spans[i].unit);
        }
    }
    bool added = sort_without_repeats(&units);
    for (size_t i = 0; added && i < BUFFER_COUNT(&units, uint64_t); i++)
        added = add_unit(module, offsets, ((const Dwarf_Off *)units.bytes)[i]);
    buffer_release(&units);
    return added;
}

bool boundaries_list(struct symbols_module *module, struct buffer *offsets)
{
    add_address(module, offsets, module->link_base);
    const struct symbol_table *table = module_symbol_table(module, SYMBOL_FUNCTION);
    for (size_t i = 0; i < table->count; i++)
        add_range(module, offsets, table->symbols[i].addresses);
    return unit_map_read_all(&module->units) && add_units(module, offsets) &&
           sort_without_repeats(offsets);
}
