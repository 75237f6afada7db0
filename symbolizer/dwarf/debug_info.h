/* A module's DWARF, opened piece by piece. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_DEBUG_INFO_H
#define FAULTLINE_SYMBOLIZER_DWARF_DEBUG_INFO_H

#include "symbolizer/dwarf/dwarf_view.h"

struct debug_info {
    struct sections own, shared; /* the second from the dwz file, if there is one */
};

/* The unit or line table at an offset, which begins with its length. Empty if there is none. */
struct file_view debug_info_piece_at(const struct debug_info *info, enum section section,
                                     uint64_t offset);

/* One thread's views of it. Start one as {.info = info}. */
struct debug_reader {
    const struct debug_info *info;
    Dwarf *whole, *shared;
};

/* All units. The view belongs to the reader. */
Dwarf *debug_reader_whole(struct debug_reader *reader);
void debug_reader_close(struct debug_reader *reader);

/* One unit in a view of its own. libdw frees nothing that it has parsed until a view is closed, and
 * reads the header of every unit before the one that it is asked for. */
struct unit {
    struct debug_reader *reader;
    Dwarf *dwarf;
    Dwarf_Die root;
    Dwarf_Off start;
    struct file_view bytes;
};

bool unit_open(struct unit *unit, struct debug_reader *reader, Dwarf_Off start);
void unit_close(struct unit *unit);

/* Replaces an entry by the one that its attribute refers to, in any unit or in the dwz file. */
bool unit_follow(const struct unit *unit, Dwarf_Die *entry, Dwarf_Attribute *reference);

#endif
