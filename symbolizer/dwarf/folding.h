/* Identical code folding: a linker keeps one copy of functions whose code is the same, and leaves
 * the line sequences of all of them at its address. libdw interleaves their rows, in the order of
 * the sequences, so each address has one group of rows for each function. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_FOLDING_H
#define FAULTLINE_SYMBOLIZER_DWARF_FOLDING_H

#include "symbolizer/dwarf/line_table.h"
#include "symbolizer/dwarf/scopes.h"

struct folding {
    size_t count; /* of the functions that share the code; at most 1 if it is not folded */
    size_t own;   /* which of them the entry describes */
};

struct folding folding_find(struct line_table *table, const struct function_range *function);

/* Of the rows at the address of `row`, which is the last there, the last of our own function. */
size_t folding_choose_row(const struct line_table *table, struct folding folding, size_t row);

#endif
