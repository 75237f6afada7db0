#include "symbolizer/dwarf/unit_reader.h"

/* libdw frees nothing that it has parsed until its handle is closed. */
static void close_units(struct unit_reader *reader)
{
    name_cache_forget_entries(&reader->context.names);
    for (size_t i = 0; i < reader->units.capacity; i++)
        if (reader->units.slots[i].value)
            unit_close((void *)(uintptr_t)reader->units.slots[i].value);
    table_release(&reader->units);
    debug_info_close(reader->dwarf);
    reader->dwarf = NULL;
    reader->memory = 0;
}

struct unit *unit_reader_get(struct unit_reader *reader, Dwarf_Off offset, size_t memory_limit)
{
    struct unit *unit = (void *)(uintptr_t)table_find(&reader->units, offset);
    if (unit)
        return unit;
    if (reader->memory > memory_limit)
        close_units(reader);
    if (!reader->dwarf &&
        !(reader->dwarf = debug_info_open(reader->context.info, &reader->context.error)))
        return NULL;
    const void **place = table_place(&reader->units, offset);
    if (!place)
        error_out_of_memory(&reader->context.error);
    else if ((*place = unit = unit_open(&reader->context, reader->dwarf, offset)))
        reader->memory += unit_memory(unit);
    return unit;
}

void unit_reader_close(struct unit_reader *reader)
{
    close_units(reader);
    name_cache_forget_names(&reader->context.names);
}
