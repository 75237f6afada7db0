/* One unit's line table, parsed by libdw. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_LINE_TABLE_H
#define FAULTLINE_SYMBOLIZER_DWARF_LINE_TABLE_H

#include "symbolizer/buffer.h"
#include "symbolizer/dwarf/debug_info.h"

struct line_table {
    Dwarf *dwarf;
    uint8_t *copy;
    Dwarf_Files *files;
    Dwarf_Lines *rows;
    size_t file_count, row_count;
};

/* Reads the table at an offset in .debug_line. On failure it is empty. Close it either way. */
bool line_table_open(struct line_table *table, const struct debug_info *info, uint64_t offset);
void line_table_close(struct line_table *table);

/* How many of the rows begin at or before an address. */
size_t line_rows_through(Dwarf_Lines *rows, size_t count, uint64_t address);

/* The row that covers an address, or NULL. */
Dwarf_Line *line_table_find(const struct line_table *table, uint64_t address);

/* Appends each row's address, as uint64_t. */
void line_table_list_addresses(const struct line_table *table, struct buffer *addresses);

#endif
