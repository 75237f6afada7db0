/* One unit's source files and lines, parsed by libdw. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_LINE_TABLE_H
#define FAULTLINE_SYMBOLIZER_DWARF_LINE_TABLE_H

#include "symbolizer/dwarf/handle.h"

struct line_table {
    struct arena *arena; /* for the paths */
    const char *folder;  /* where the compiler ran; may be NULL */
    Dwarf_Files *files;
    Dwarf_Lines *rows;
    size_t file_count, row_count;
    const char **paths; /* of the files, once needed */
    size_t last_found;  /* look-ups often come in order */
};

struct source_line {
    const char *file; /* NULL if unknown */
    uint32_t line;    /* 0 if unknown */
};

/* Reads the table of a unit in `image`. On failure it is empty. Close it either way. */
bool line_table_open(struct line_table *table, const struct debug_image *image, Dwarf_Die *root,
                     struct arena *arena, struct faultline_error *error);
void line_table_close(struct line_table *table);

/* Roughly how much memory libdw holds for it. */
size_t line_table_memory(const struct line_table *table);

/* How many rows begin at or before an address. The last of them covers it. */
size_t line_table_count_through(struct line_table *table, uint64_t address);

/* Past the last row, the address is the highest there is.
 */
uint64_t line_table_address(const struct line_table *table, size_t row);
bool line_table_ends_sequence(const struct line_table *table, size_t row);
uint32_t line_table_line(const struct line_table *table, size_t row);
/* A row that ends a sequence covers no code, and reads as unknown. */
struct source_line line_table_read(struct line_table *table, size_t row);

/* Where an inlined call was made, and where a function of this unit was declared. */
struct source_line line_table_find_call(struct line_table *table, Dwarf_Die *inlined);
struct source_line line_table_find_declaration(struct line_table *table, Dwarf_Die *function);

/* As line_table_count_through(), for rows that the caller has from libdw. */
size_t line_rows_through(Dwarf_Lines *rows, size_t count, uint64_t address);

#endif
