/* Finding a module's files, and making sure that they are its own. */
#ifndef FAULTLINE_SYMBOLIZER_FIND_MODULE_FILES_H
#define FAULTLINE_SYMBOLIZER_FIND_MODULE_FILES_H

#include "symbolizer/find/finder.h"

/* One file can fill several roles. */
enum file_role {
    ROLE_BINARY, /* the code */
    ROLE_DWARF,
    ROLE_SYMTAB,
    ROLE_SHARED_DWARF, /* what dwz moved out of the DWARF file */
    ROLE_COUNT
};

/* Start one with the first three members. */
struct module_files {
    struct finder *finder;
    const char *path;
    struct build_id build_id;

    struct elf_file *roles[ROLE_COUNT];
    bool sought_binary, sought_debug;
    bool saw_other_build;       /* the file at the path is not the one that was loaded */
    bool is_unverified;         /* nothing but its name ties the first file to the module */
    const char *missing_shared; /* the name of a dwz file that was not found */
    struct build_id shared_id;
    struct faultline_error open_error; /* why a file that may be the module's did not open */
};

/* Takes a file that is known to belong to the module, and closes it if it adds nothing. */
void module_files_adopt(struct module_files *files, struct elf_file *file);

/* One of the files found so far, the binary if that is among them, or NULL. */
const struct elf_file *module_files_any(const struct module_files *files);

/* Each searches once. The second fills every role but the binary's, as far as it can. */
const struct elf_file *module_files_find_binary(struct module_files *files);
void module_files_find_debug(struct module_files *files);

void module_files_close(struct module_files *files);

#endif
