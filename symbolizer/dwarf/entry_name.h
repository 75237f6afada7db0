/* The names that DWARF gives to a function. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H
#define FAULTLINE_SYMBOLIZER_DWARF_ENTRY_NAME_H

#include "base/arena.h"
#include "symbolizer/table.h"

#include <elfutils/libdw.h>

struct entry_names {
    const char *plain, *linkage; /* either may be NULL */
    Dwarf_Die declaration;       /* the last entry that was read */
};

/* Follows an entry to its abstract origin and its declaration. */
struct entry_names entry_names_read(Dwarf_Die entry);

/* Replaces an inlined call with the function that was inlined, if it names one. */
void entry_find_origin(Dwarf_Die *entry);

/* DWARF has no link from an entry to its parent. This remembers the children of the entries that
 * were searched, so that each is read once. Start one zeroed. */
struct entry_parents {
    struct arena arena;
    struct table children;
};

void entry_parents_clear(struct entry_parents *parents);

/* The short name of a function without a linkage name, from the entries that enclose it. Returns a
 * string in the arena, or NULL. */
const char *entry_short_name(struct entry_parents *parents, Dwarf_Die entry, struct arena *arena);

#endif
