#include "symbolizer/symbols/unit_map.h"

#include "base/macros.h"
#include "symbolizer/symbols/address_sort.h"

#include <stdlib.h>

static bool add_span(struct unit_spans *spans, struct range addresses, Dwarf_Off unit)
{
    if (!range_is_live(addresses))
        return true;
    if (spans->count == spans->capacity) {
        size_t capacity = MAX(2 * spans->capacity, 256);
        struct unit_span *items = reallocarray(spans->items, capacity, sizeof *items);
        if (!items)
            return false;
        spans->items = items;
        spans->capacity = capacity;
    }
    spans->items[spans->count++] = (struct unit_span){addresses, unit};
    return true;
}

/* Every unit that defines an inline function claims its one copy. The linker kept the first. */
static bool finish(struct unit_spans *spans)
{
    if (!address_sort(spans->items, spans->count, sizeof *spans->items))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < spans->count; i++) {
        struct unit_span span = spans->items[i];
        if (kept > 0)
            span.addresses.start = MAX(span.addresses.start, spans->items[kept - 1].addresses.end);
        if (span.addresses.start < span.addresses.end)
            spans->items[kept++] = span;
    }
    spans->count = kept;
    return true;
}

static size_t get_aranges(Dwarf *dwarf, Dwarf_Aranges **aranges)
{
    size_t count;
    return dwarf_getaranges(dwarf, aranges, &count) == 0 ? count : 0;
}

static struct unit_span read_arange(Dwarf_Aranges *aranges, size_t index)
{
    struct unit_span span = {0};
    Dwarf_Word length = 0;
    dwarf_getarangeinfo(dwarf_onearange(aranges, index), &span.addresses.start, &length,
                        &span.unit);
    span.addresses.end = span.addresses.start + length;
    return span;
}

static bool read_listed(struct unit_map *map)
{
    Dwarf_Aranges *aranges;
    for (size_t i = 0, count = get_aranges(map->dwarf, &aranges); i < count; i++) {
        struct unit_span span = read_arange(aranges, i);
        if (!add_span(&map->listed, span.addresses, span.unit))
            return false;
    }
    return finish(&map->listed);
}

static bool add_unit(struct unit_spans *spans, Dwarf_Die *root)
{
    Dwarf_Addr base;
    struct range range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(root, at, &base, &range.start, &range.end)) > 0;)
        if (!add_span(spans, range, dwarf_dieoffset(root)))
            return false;
    return true;
}

/* `listed` holds the offsets of the units to skip, in order. */
static bool add_other_units(struct unit_map *map, const Dwarf_Off *listed, size_t count)
{
    size_t header_size, skipped = 0;
    for (Dwarf_Off start = 0, next; dwarf_next_unit(map->dwarf, start, &next, &header_size, NULL,
                                                    NULL, NULL, NULL, NULL, NULL) == 0;
         start = next) {
        Dwarf_Off unit = start + header_size;
        while (skipped < count && listed[skipped] < unit)
            skipped++;
        Dwarf_Die root;
        bool is_listed = skipped < count && listed[skipped] == unit;
        if (!is_listed && dwarf_offdie(map->dwarf, unit, &root) && !add_unit(&map->unlisted, &root))
            return false;
    }
    return true;
}

static bool read_unlisted(struct unit_map *map)
{
    size_t count = map->listed.count;
    Dwarf_Off *listed = calloc(count + 1, sizeof *listed);
    if (!listed)
        return false;
    for (size_t i = 0; i < count; i++)
        listed[i] = map->listed.items[i].unit;
    bool read = address_sort(listed, count, sizeof *listed) && add_other_units(map, listed, count);
    free(listed);
    return read && finish(&map->unlisted);
}

static Dwarf_Off find_in(const struct unit_spans *spans, uint64_t address)
{
    const struct unit_span *span = range_find(spans->items, spans->count, sizeof *span, address);
    return span ? span->unit : 0;
}

Dwarf_Off unit_map_find(struct unit_map *map, uint64_t address)
{
    if (!map->has_listed)
        map->out_of_memory |= !read_listed(map);
    map->has_listed = true;
    Dwarf_Off unit = find_in(&map->listed, address);
    if (unit)
        return unit;
    if (!map->has_unlisted)
        map->out_of_memory |= !read_unlisted(map);
    map->has_unlisted = true;
    return map->out_of_memory ? 0 : find_in(&map->unlisted, address);
}

void unit_map_release(struct unit_map *map)
{
    free(map->listed.items);
    free(map->unlisted.items);
    *map = (struct unit_map){0};
}
