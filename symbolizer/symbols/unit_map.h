/* Which compilation unit holds an address. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_UNIT_MAP_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_UNIT_MAP_H

#include "base/range.h"

#include <elfutils/libdw.h>

struct unit_span {
    struct range addresses;
    Dwarf_Off unit; /* the offset of its root entry */
};

struct unit_spans {
    struct unit_span *items;
    size_t count, capacity;
};

/* Start one as {.dwarf = dwarf}. */
struct unit_map {
    Dwarf *dwarf;
    /* Compilers need not list their units in .debug_aranges, and clang does not. The unlisted ones
     * are read only when an address is not among the listed. */
    struct unit_spans listed, unlisted;
    bool has_listed, has_unlisted;
    bool out_of_memory;
};

/* Returns the offset of the unit's root entry, or 0. */
Dwarf_Off unit_map_find(struct unit_map *map, uint64_t address);
void unit_map_release(struct unit_map *map);

/* Linkers leave the ranges of the code that they discard at address 0, or in .debug_ranges at 1. */
static inline bool range_is_live(struct range range)
{
    return range.start > 1 && range.end > range.start;
}

#endif
