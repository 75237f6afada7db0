/* The part of a unit that -gsplit-dwarf leaves in a .dwo file, or that dwp puts in a package. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_SPLIT_UNIT_H
#define FAULTLINE_SYMBOLIZER_DWARF_SPLIT_UNIT_H

#include "symbolizer/dwarf/debug_info.h"
#include "symbolizer/find/module_files.h"

struct split_file {
    struct elf_file *file;
    struct sections sections;
};

void split_file_close(struct split_file *file);

/* What a module's split units share. Start one with the first two members. */
struct split_source {
    const struct module_files *files;
    const struct sections *main;
    struct split_file package; /* close it when done */
    bool sought_package;
};

struct split_unit {
    struct split_file own; /* unless it is in the package */
    Dwarf *dwarf;
    Dwarf_Die root;
    struct file_view bytes;
    uint64_t base; /* of its range lists */
};

/* The name of a skeleton unit's .dwo file, or NULL for any other unit. */
const char *split_unit_name(Dwarf_Die *root);

/* Searches for the unit, and accepts only one with the skeleton's id. */
bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, struct split_source *source);
void split_unit_close(struct split_unit *split);

#endif
