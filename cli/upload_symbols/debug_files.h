/* Finding the programs, libraries and debug files below some paths. */
#ifndef FAULTLINE_CLI_UPLOAD_SYMBOLS_DEBUG_FILES_H
#define FAULTLINE_CLI_UPLOAD_SYMBOLS_DEBUG_FILES_H

#include "base/arena.h"
#include "symbolizer/debug_file.h"

struct debug_file {
    const char *path;
    struct debug_file_identity identity;
};

/* Start it as {{.supplier = &arena_heap}}, and release the arena. */
struct debug_files {
    struct arena arena;
    struct debug_file *items; /* in the order in which to send them */
    size_t count;
    size_t unusable_count; /* each has had its line on stderr */
};

/* In a folder, files that are not ELF programs or debug files are passed over in silence. */
bool debug_files_find(struct debug_files *files, const char *const *paths,
                      struct faultline_error *error);

#endif
