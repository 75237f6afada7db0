/* A unit's source files and lines. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_SOURCE_LINES_H
#define FAULTLINE_SYMBOLIZER_DWARF_SOURCE_LINES_H

#include "base/arena.h"
#include "symbolizer/dwarf/debug_info.h"
#include "symbolizer/dwarf/line_table.h"
#include "symbolizer/symbols.h"

struct source_lines {
    struct arena *arena; /* for the paths */
    const char *folder;  /* where the compiler ran; may be NULL */
    struct line_table table;
    const char **paths; /* of the files, once needed */
};

/* Fails if the unit's table is damaged; the functions below then find nothing. Close it either way.
 * If memory runs out, the arena says so. */
bool source_lines_open(struct source_lines *lines, struct unit *unit, struct arena *arena);
void source_lines_close(struct source_lines *lines);

/* These set the frame's file, line and column, where they are known. */
void source_lines_at_address(struct source_lines *lines, uint64_t address,
                             struct symbols_frame *frame);
void source_lines_at_call(struct source_lines *lines, Dwarf_Die *inlined,
                          struct symbols_frame *frame);

#endif
