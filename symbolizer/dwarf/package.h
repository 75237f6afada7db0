/* A .dwp file: many .dwo files in one, with an index that says which part of each section is whose.
 * libdw does not read the index, but reads a unit's parts as it would a .dwo file. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_PACKAGE_H
#define FAULTLINE_SYMBOLIZER_DWARF_PACKAGE_H

#include "symbolizer/elf/sections.h"

/* Narrows a package's sections to those of the unit with an id. Fails if it has no such unit. */
bool package_select(struct sections *sections, uint64_t unit_id);

#endif
