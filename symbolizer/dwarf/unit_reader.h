/* One thread's libdw handle, and the units that it keeps open. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_UNIT_READER_H
#define FAULTLINE_SYMBOLIZER_DWARF_UNIT_READER_H

#include "symbolizer/dwarf/unit.h"

/* Start one as {context}. */
struct unit_reader {
    struct unit_context context;
    Dwarf *dwarf;
    struct table units; /* by offset */
    size_t memory;      /* that they take */
};

/* The unit whose root entry is at an offset, or NULL as from unit_open(). It lasts until the next
 * call, which first closes all units if they take more than `memory_limit` bytes. */
struct unit *unit_reader_get(struct unit_reader *reader, Dwarf_Off offset, size_t memory_limit);
void unit_reader_close(struct unit_reader *reader);

#endif
