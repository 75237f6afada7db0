#include "symbolizer/dwarf/unit_map.h"

#include "symbolizer/address_sort.h"
#include "symbolizer/dwarf/die.h"

#include <errno.h>

struct unit_span {
    struct range addresses;
    Dwarf_Off unit;
};

static void add_span(struct buffer *spans, struct range addresses, Dwarf_Off unit)
{
    if (range_is_live(addresses))
        BUFFER_APPEND(spans, ((struct unit_span){addresses, unit}));
}

static bool sort_spans(struct buffer *spans)
{
    return !spans->has_failed && address_sort_apart(spans, sizeof(struct unit_span));
}

struct listed_span {
    Dwarf_Off unit;
    struct range addresses;
};

/* Every unit that defines an inline function claims its one copy, and the linker kept the first.
 * So the spans are put in the order of their units before they are sorted by address. */
static bool read_listed(struct unit_map *map)
{
    struct buffer found = {0};
    Dwarf_Aranges *aranges;
    size_t count;
    if (dwarf_getaranges(map->dwarf, &aranges, &count) != 0)
        count = 0; /* The units are then read one by one. */
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off unit;
        if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &length, &unit) == 0)
            BUFFER_APPEND(&found, ((struct listed_span){unit, {start, start + length}}));
    }
    struct listed_span *spans = (void *)found.bytes;
    count = BUFFER_COUNT(&found, *spans);
    bool sorted = !found.has_failed && address_sort(spans, count, sizeof *spans);
    for (size_t i = 0; i < count; i++)
        add_span(&map->listed, spans[i].addresses, spans[i].unit);
    buffer_release(&found);
    return sorted && sort_spans(&map->listed);
}

static void add_unlisted_unit(struct unit_map *map, Dwarf_Off unit)
{
    Dwarf_Die root;
    Dwarf_Addr base;
    struct range range;
    if (!dwarf_offdie(map->dwarf, unit, &root)) {
        handle_fail(&map->info->own, &map->error);
        return;
    }
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &range.start, &range.end)) > 0;)
        add_span(&map->unlisted, range, unit);
}

/* `listed` holds the units to skip, in order. */
static void add_unlisted_units(struct unit_map *map, const Dwarf_Off *listed, size_t count)
{
    const struct range *units = (const void *)map->units.bytes;
    for (size_t i = 0, skipped = 0; i < unit_map_count_units(map); i++) {
        while (skipped < count && listed[skipped] < units[i].start)
            skipped++;
        if (skipped == count || listed[skipped] != units[i].start)
            add_unlisted_unit(map, units[i].start);
    }
}

static bool read_unlisted(struct unit_map *map)
{
    const struct unit_span *spans = (const void *)map->listed.bytes;
    size_t count = BUFFER_COUNT(&map->listed, *spans);
    struct buffer listed = {0};
    for (size_t i = 0; i < count; i++)
        BUFFER_APPEND(&listed, spans[i].unit);
    bool sorted = !listed.has_failed && address_sort(listed.bytes, count, sizeof(Dwarf_Off));
    errno = 0;
    if (sorted)
        add_unlisted_units(map, (const void *)listed.bytes, count);
    buffer_release(&listed);
    return sorted && sort_spans(&map->unlisted);
}

/* This reads only headers. To open an entry, libdw sets up every unit that comes before it. */
static bool read_units(struct unit_map *map)
{
    size_t header_size;
    int result;
    errno = 0;
    for (Dwarf_Off start = 0, next;
         (result = dwarf_next_unit(map->dwarf, start, &next, &header_size, NULL, NULL, NULL, NULL,
                                   NULL, NULL)) == 0;
         start = next)
        BUFFER_APPEND(&map->units, ((struct range){start + header_size, next}));
    if (result < 0)
        handle_fail(&map->info->own, &map->error);
    return !map->units.has_failed;
}

Dwarf_Off unit_map_find(struct unit_map *map, uint64_t address, uint64_t *end)
{
    if (!map->has_listed) {
        map->has_listed = true;
        map->dwarf = debug_info_open(map->info, &map->error);
        if (map->dwarf && !(read_units(map) && read_listed(map)))
            error_out_of_memory(&map->error);
    }
    const struct unit_span *span = ADDRESS_FIND(&map->listed, struct unit_span, address, end);
    if (!span && map->dwarf) {
        if (!read_unlisted(map))
            error_out_of_memory(&map->error);
        debug_info_close(map->dwarf);
        map->dwarf = NULL;
    }
    span = span ? span : ADDRESS_FIND(&map->unlisted, struct unit_span, address, end);
    return span ? span->unit : UNIT_NONE;
}

uint64_t unit_map_unit_size(const struct unit_map *map, Dwarf_Off unit)
{
    const struct range *entries = ADDRESS_FIND(&map->units, struct range, unit, NULL);
    return entries ? range_size(*entries) : 0;
}

size_t unit_map_count_units(const struct unit_map *map)
{
    return BUFFER_COUNT(&map->units, struct range);
}

void unit_map_release(struct unit_map *map)
{
    debug_info_close(map->dwarf);
    buffer_release(&map->units);
    buffer_release(&map->listed);
    buffer_release(&map->unlisted);
}
