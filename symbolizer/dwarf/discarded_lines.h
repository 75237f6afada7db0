/* Keeps the lines of discarded code apart from those of live code.
 *
 * Linkers leave the line sequences of the functions that they discard at address 0, from where they
 * can reach into the live code of a PIE or a library. libdw sorts the rows of all sequences
 * together and has no call that tells which sequence a row came from, so its public interface
 * cannot separate them. Instead, our private copy of the table is changed before libdw reads it:
 * such sequences start at an address where no code is. The result is still valid DWARF. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_DISCARDED_LINES_H
#define FAULTLINE_SYMBOLIZER_DWARF_DISCARDED_LINES_H

#include "symbolizer/elf/debug_image.h"

/* For the table at an offset in .debug_line. Fails only if memory ran out. */
bool discarded_lines_move(const struct debug_image *image, uint64_t offset);

#endif
