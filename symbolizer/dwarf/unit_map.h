/* Which compilation unit holds an address. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_UNIT_MAP_H
#define FAULTLINE_SYMBOLIZER_DWARF_UNIT_MAP_H

#include "symbolizer/buffer.h"
#include "symbolizer/dwarf/debug_info.h"

#define UNIT_NONE UINT64_MAX

/* Start one as {info}. */
struct unit_map {
    const struct debug_info *info;
    struct faultline_error error; /* is set if some of the map cannot be read */
    Dwarf *dwarf;                 /* until the map is complete */
    struct buffer units; /* of struct range: where each unit's entries lie in .debug_info */
    /* Compilers need not list their units in .debug_aranges, and clang does not. The unlisted ones
     * are read only when an address is not among the listed. */
    struct buffer listed, unlisted;
    bool has_listed;
};

/* The offset of the unit's root entry, or UNIT_NONE. Lowers *end, if given, to where the answer
 * changes. */
Dwarf_Off unit_map_find(struct unit_map *map, uint64_t address, uint64_t *end);
/* After a search: how many bytes of .debug_info a unit takes, and how many units there are. */
uint64_t unit_map_unit_size(const struct unit_map *map, Dwarf_Off unit);
size_t unit_map_count_units(const struct unit_map *map);
void unit_map_release(struct unit_map *map);

#endif
