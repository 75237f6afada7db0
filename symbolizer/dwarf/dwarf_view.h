/* libdw, shown only the sections that we choose.
 *
 * Given a file, libdw would inflate every section with zlib, fail on zstd, and open whatever paths
 * the file names. A view is an ELF in memory that points at bytes which are ready to read. Views
 * are cheap, and threads can read the same bytes through one each. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_DWARF_VIEW_H
#define FAULTLINE_SYMBOLIZER_DWARF_DWARF_VIEW_H

#include "symbolizer/elf/sections.h"

#include <elfutils/libdw.h>

/* Returns NULL if there is no DWARF. The bytes must outlast the view; `sections` need not. */
Dwarf *dwarf_view_open(const struct sections *sections);
void dwarf_view_close(Dwarf *dwarf); /* accepts NULL */

#endif
