/* A .dwp file: many .dwo files in one, with a table that says which part of each section is whose.
 * libdw reads the table only from 0.191 on, but reads a unit's parts as it would a .dwo file. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_PACKAGE_H
#define FAULTLINE_SYMBOLIZER_DWARF_PACKAGE_H

#include "symbolizer/buffer.h"
#include "symbolizer/elf/sections.h"

/* Narrows a package's uncompressed sections to those of the unit with an id. `cu_index` is its
 * .debug_cu_index. Fails if it has no such unit. */
bool package_select(struct sections *sections, struct file_view cu_index, uint64_t unit_id);

/* All of a package's units share one string section. This narrows the selected unit's strings to
 * its own, which it copies to an empty buffer with new offsets. If that fails, nothing changes. */
void package_select_strings(struct sections *sections, unsigned version, size_t offset_size,
                            struct buffer *copy);

#endif
