/* A module's DWARF: its own, and what dwz moved to a shared file. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_DEBUG_INFO_H
#define FAULTLINE_SYMBOLIZER_DWARF_DEBUG_INFO_H

#include "symbolizer/dwarf/handle.h"

struct debug_info {
    struct debug_image own, shared;
};

/* Finds the sections, and reads none. `shared` may be NULL. */
void debug_info_begin(struct debug_info *info, const struct elf_file *own,
                      const struct elf_file *shared);
/* As debug_image_load(), for both files. */
bool debug_info_load(struct debug_info *info, unsigned wanted, struct faultline_error *error);
void debug_info_release(struct debug_info *info);

/* A libdw handle for one thread, joined to the shared file; NULL on failure. */
Dwarf *debug_info_open(const struct debug_info *info, struct faultline_error *error);
void debug_info_close(Dwarf *dwarf); /* accepts NULL */

#endif
