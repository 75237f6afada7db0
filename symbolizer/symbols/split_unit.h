/* The part of a unit that -gsplit-dwarf leaves in a .dwo file. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_SPLIT_UNIT_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_SPLIT_UNIT_H

#include "symbolizer/symbols/debug_info.h"
#include "symbolizer/symbols/finder.h"

struct split_unit {
    struct elf_file *file;
    struct sections sections;
    Dwarf *dwarf;
    Dwarf_Die root;
    struct file_view bytes;
    uint64_t base; /* of its range lists */
};

/* The name of a skeleton unit's .dwo file, or NULL for any other unit. */
const char *split_unit_name(Dwarf_Die *root);

/* Searches for the file, and accepts only one with the skeleton's id. */
bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, const struct sections *main,
                     struct finder *finder);
void split_unit_close(struct split_unit *split);

#endif
