/* Which compilation unit holds an address. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_UNIT_MAP_H
#define FAULTLINE_SYMBOLIZER_DWARF_UNIT_MAP_H

#include "base/range.h"
#include "symbolizer/buffer.h"
#include "symbolizer/cache/cache.h"
#include "symbolizer/dwarf/debug_info.h"

struct unit_span {
    struct range addresses;
    Dwarf_Off unit; /* where it starts in .debug_info */
};

/* Start one as {.reader = reader}. */
struct unit_map {
    struct debug_reader *reader;
    Dwarf *dwarf; /* its view, once the map has to be read */
    /* Compilers need not list their units in .debug_aranges, and clang does not. The unlisted ones
     * are read only when an address is not among the listed. */
    struct buffer listed, unlisted; /* of struct unit_span */
    bool has_listed, has_unlisted;
    bool is_unsaved, is_unreadable, out_of_memory;
};

bool unit_map_find(struct unit_map *map, uint64_t address, Dwarf_Off *unit);
bool unit_map_read_all(struct unit_map *map); /* fails if memory ran out */
void unit_map_release(struct unit_map *map);

/* Making the map reads the header of every unit, so a large one is worth caching. Saving returns
 * whether it was. */
void unit_map_load(struct unit_map *map, const struct cache_key *key);
bool unit_map_save(const struct unit_map *map, const struct cache_key *key);

/* Linkers leave the ranges of the code that they discard at address 0, or in .debug_ranges at 1. */
static inline bool range_is_live(struct range range)
{
    return range.start > 1 && range.end > range.start;
}

#endif
