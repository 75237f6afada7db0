/* The part of a unit that -gsplit-dwarf leaves in a .dwo file, or that dwp puts in a package. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_SPLIT_UNIT_H
#define FAULTLINE_SYMBOLIZER_DWARF_SPLIT_UNIT_H

#include "symbolizer/dwarf/debug_info.h"
#include "symbolizer/find/module_files.h"

#include <pthread.h>

struct split_file {
    struct elf_file *file;
    struct debug_image image;
};

/* Where a module's split units come from. Threads may share it. Start one as
 * {files, main, PTHREAD_MUTEX_INITIALIZER}. */
struct split_source {
    const struct module_files *files;
    const struct debug_image *main;
    pthread_mutex_t lock;
    struct split_file package;
    bool sought_package;
    const char *missing; /* the name of a .dwo file that was not found */
    struct faultline_error error;
};

void split_source_close(struct split_source *source);

struct split_unit {
    struct debug_image image; /* a copy of all that the unit needs */
    Dwarf *dwarf;
    Dwarf_Die root;
    uint64_t base; /* of its range lists */
};

/* The name of a skeleton unit's .dwo file, or NULL for any other unit. */
const char *split_unit_name(Dwarf_Die *root);

/* Searches for the unit, and accepts only one with the skeleton's id. */
bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, struct split_source *source);
void split_unit_close(struct split_unit *split);

#endif
