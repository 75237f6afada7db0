/* The names that DWARF gives to a function. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H
#define FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H

#include "base/arena.h"
#include "symbolizer/dwarf/debug_info.h"

struct entry_names {
    const char *plain, *linkage; /* either may be NULL */
    Dwarf_Die declaration;       /* the last entry that was read */
};

/* Follows an entry to its abstract origin and its declaration. */
struct entry_names entry_names_read(const struct unit *unit, Dwarf_Die entry);

/* The short name of a function without a linkage name, from the entries that enclose it. Returns a
 * string in the arena, or NULL. */
const char *entry_short_name(const struct unit *unit, Dwarf_Die entry, struct arena *arena);

#endif
