/* A compilation unit that is open for look-ups. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_UNIT_H
#define FAULTLINE_SYMBOLIZER_DWARF_UNIT_H

#include "symbolizer/dwarf/folding.h"
#include "symbolizer/dwarf/function_name.h"
#include "symbolizer/dwarf/split_unit.h"
#include "symbolizer/frame.h"

/* What the units that one thread opens have in common. */
struct unit_context {
    const struct debug_info *info;
    struct split_source *splits;
    uint64_t link_base;
    struct name_cache names; /* its arena takes the strings of answers */
    struct faultline_error error;
};

struct unit {
    struct unit_context *context;
    struct arena arena;
    struct split_unit split;
    struct scopes scopes;
    struct line_table lines;
    bool is_c, has_all_functions;
};

/* Returns NULL if the unit cannot be read. The context's error tells of that, and of parts that
 * cannot be read. */
struct unit *unit_open(struct unit_context *context, Dwarf *dwarf, Dwarf_Off offset);
void unit_close(struct unit *unit);

/* Roughly how much memory is freed when the unit and its libdw handle are closed. */
size_t unit_memory(const struct unit *unit);

/* Returns the frames at an address, in the arena; NULL if memory ran out. There is at least one,
 * and what DWARF does not say is left blank. Lowers *end to where the answer changes. */
struct symbols_frame *unit_find_frames(struct unit *unit, uint64_t address, struct arena *arena,
                                       size_t *count, uint64_t *end);

#endif
