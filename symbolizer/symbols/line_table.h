/* One unit's line table, parsed by libdw. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_LINE_TABLE_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_LINE_TABLE_H

#include "symbolizer/symbols/dwarf_view.h"

struct line_table {
    Dwarf *dwarf;
    uint8_t *copy;
    Dwarf_Files *files;
    Dwarf_Lines *rows;
    size_t file_count, row_count;
};

/* Reads the table at an offset in .debug_line. On failure it is empty. Close it either way. */
bool line_table_open(struct line_table *table, const struct sections *sections, uint64_t offset);
void line_table_close(struct line_table *table);

/* The row that covers an address, or NULL. */
Dwarf_Line *line_table_find(const struct line_table *table, uint64_t address);

#endif
