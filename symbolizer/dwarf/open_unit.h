/* A unit that is ready for look-ups, and the shelf on which a thread keeps such units. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_OPEN_UNIT_H
#define FAULTLINE_SYMBOLIZER_DWARF_OPEN_UNIT_H

#include "symbolizer/dwarf/source_lines.h"
#include "symbolizer/dwarf/split_unit.h"
#include "symbolizer/table.h"

struct open_unit {
    struct unit unit;
    struct split_unit split;
    Dwarf_Die *root; /* of the part that holds the functions */
    struct source_lines lines;
    bool may_mangle;
    unsigned visits;
    struct buffer functions; /* from scopes_list_functions(), once it has been visited again */
};

/* Start one zeroed. */
struct unit_shelf {
    struct table by_start;
    size_t row_count; /* of the line tables, which take most of the memory */
};

struct symbols_module;
struct worker;

/* Opens a unit, unless the worker's shelf has it. NULL if it is damaged or memory ran out, which
 * the worker then notes. */
struct open_unit *unit_shelf_get(struct symbols_module *module, struct worker *worker,
                                 Dwarf_Off start);
void unit_shelf_clear(struct worker *worker);

#endif
