/* The names that DWARF gives to a function. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H
#define FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H

#include "symbolizer/dwarf/debug_info.h"

struct entry_names {
    const char *plain, *linkage; /* either may be NULL */
};

/* Follows an entry to its abstract origin and its declaration. */
struct entry_names entry_names_read(const struct unit *unit, Dwarf_Die entry);

#endif
