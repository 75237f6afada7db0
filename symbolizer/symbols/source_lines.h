/* A unit's source files and lines. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_SOURCE_LINES_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_SOURCE_LINES_H

#include "base/arena.h"
#include "symbolizer/symbols/debug_info.h"
#include "symbolizer/symbols/line_table.h"
#include "symbolizer/symbols/symbols.h"
#include "symbolizer/symbols/table.h"

struct source_lines {
    struct arena *arena; /* for the paths */
    const char *folder;  /* where the compiler ran; may be NULL */
    struct line_table table;
    const char **paths; /* of the files, once needed */
    bool is_damaged;    /* then the functions below find nothing */
};

/* The line tables that a thread has read. Start one zeroed. */
struct line_shelf {
    struct table by_unit;
    size_t row_count;
};

/* Reads a unit's lines, unless the shelf has them. They last until it is cleared.
 * NULL if memory ran out. */
struct source_lines *line_shelf_get(struct line_shelf *shelf, struct unit *unit,
                                    struct arena *arena);
void line_shelf_clear(struct line_shelf *shelf);

/* These set the frame's file, line and column, where they are known. */
void source_lines_at_address(struct source_lines *lines, uint64_t address,
                             struct symbols_frame *frame);
void source_lines_at_call(struct source_lines *lines, Dwarf_Die *inlined,
                          struct symbols_frame *frame);

#endif
