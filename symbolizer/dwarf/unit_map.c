#include "symbolizer/dwarf/unit_map.h"

#include "symbolizer/address_sort.h"

#include <stdlib.h>

enum { WORTHWHILE_SPANS = 256 };

static size_t count_spans(const struct buffer *spans)
{
    return BUFFER_COUNT(spans, struct unit_span);
}

static bool add_span(struct buffer *spans, struct range addresses, Dwarf_Off unit)
{
    struct unit_span span = {addresses, unit};
    return !range_is_live(addresses) || BUFFER_APPEND(spans, span);
}

/* Every unit that defines an inline function claims its one copy. The linker kept the first. */
static bool finish(struct buffer *spans)
{
    return address_sort_apart(spans, sizeof(struct unit_span));
}

static size_t get_aranges(Dwarf *dwarf, Dwarf_Aranges **aranges)
{
    size_t count;
    return dwarf_getaranges(dwarf, aranges, &count) == 0 ? count : 0;
}

static Dwarf_Off start_of_unit(Dwarf_Die *root)
{
    return dwarf_dieoffset(root) - dwarf_cuoffset(root);
}

static bool read_listed(struct unit_map *map)
{
    Dwarf_Aranges *aranges;
    for (size_t i = 0, count = get_aranges(map->dwarf, &aranges); i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off offset;
        Dwarf_Die root;
        if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &length, &offset) == 0 &&
            dwarf_offdie(map->dwarf, offset, &root) &&
            !add_span(&map->listed, (struct range){start, start + length}, start_of_unit(&root)))
            return false;
    }
    return finish(&map->listed);
}

static bool add_unit(struct buffer *spans, Dwarf_Die *root)
{
    Dwarf_Addr base;
    struct range range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(root, at, &base, &range.start, &range.end)) > 0;)
        if (!add_span(spans, range, start_of_unit(root)))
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
        while (skipped < count && listed[skipped] < start)
            skipped++;
        Dwarf_Die root;
        bool is_listed = skipped < count && listed[skipped] == start;
        if (!is_listed && dwarf_offdie(map->dwarf, start + header_size, &root) &&
            !add_unit(&map->unlisted, &root))
            return false;
    }
    return true;
}

static bool read_unlisted(struct unit_map *map)
{
    const struct unit_span *spans = (const void *)map->listed.bytes;
    size_t count = count_spans(&map->listed);
    Dwarf_Off *listed = calloc(count + 1, sizeof *listed);
    if (!listed)
        return false;
    for (size_t i = 0; i < count; i++)
        listed[i] = spans[i].unit;
    bool read = address_sort(listed, count, sizeof *listed) && add_other_units(map, listed, count);
    free(listed);
    return read && finish(&map->unlisted);
}

static bool find_in(const struct buffer *spans, uint64_t address, Dwarf_Off *unit)
{
    const struct unit_span *span =
        range_find(spans->bytes, count_spans(spans), sizeof *span, address);
    if (span)
        *unit = span->unit;
    return span != NULL;
}

static void read_once(struct unit_map *map, bool *is_read, bool (*read)(struct unit_map *))
{
    if (!*is_read) {
        map->is_unreadable |= !(map->dwarf = debug_reader_whole(map->reader));
        map->out_of_memory |= !read(map);
        map->is_unsaved = *is_read = true;
    }
}

bool unit_map_read_all(struct unit_map *map)
{
    read_once(map, &map->has_listed, read_listed);
    if (!map->out_of_memory)
        read_once(map, &map->has_unlisted, read_unlisted);
    return !map->out_of_memory;
}

bool unit_map_find(struct unit_map *map, uint64_t address, Dwarf_Off *unit)
{
    read_once(map, &map->has_listed, read_listed);
    if (!map->out_of_memory && find_in(&map->listed, address, unit))
        return true;
    return unit_map_read_all(map) && find_in(&map->unlisted, address, unit);
}

/* In the cache the listed spans follow this, and then the unlisted. */
struct stored_map {
    uint64_t listed_count, has_unlisted;
};

void unit_map_load(struct unit_map *map, const struct cache_key *key)
{
    struct cache_entry entry;
    if (cache_read(key, &entry) && entry.contents.size >= sizeof(struct stored_map)) {
        const struct stored_map *stored = (const void *)entry.contents.bytes;
        const struct unit_span *spans = (const void *)(stored + 1);
        for (size_t i = 0; i < (entry.contents.size - sizeof *stored) / sizeof *spans; i++)
            map->out_of_memory |=
                !add_span(i < stored->listed_count ? &map->listed : &map->unlisted,
                          spans[i].addresses, spans[i].unit);
        map->has_listed = true;
        map->has_unlisted = stored->has_unlisted;
    }
    cache_close(&entry);
}

bool unit_map_save(const struct unit_map *map, const struct cache_key *key)
{
    if (!map->is_unsaved || map->out_of_memory ||
        count_spans(&map->listed) + count_spans(&map->unlisted) < WORTHWHILE_SPANS)
        return false;
    const struct stored_map stored = {count_spans(&map->listed), map->has_unlisted};
    const struct file_view parts[] = {{(const void *)&stored, sizeof stored},
                                      buffer_view(&map->listed),
                                      buffer_view(&map->unlisted)};
    cache_write(key, parts, COUNT(parts));
    return true;
}

void unit_map_release(struct unit_map *map)
{
    buffer_release(&map->listed);
    buffer_release(&map->unlisted);
    *map = (struct unit_map){0};
}
