/* From offsets in a module to functions, files and lines, wherever the debug information lies.
 *
 * An offset is an address minus the address at which the module's ELF header was loaded. Strings
 * last until symbols_close(). They come from files, so they can hold any bytes but zero. A session
 * and its modules belong to one thread at a time; separate sessions share nothing. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_H

#include "base/error.h"
#include "symbolizer/find/search.h"
#include "symbolizer/frame.h"

struct symbols;
struct symbols_module;

/* Fails if one of the paths, or the sysroot, does not exist. */
struct symbols *symbols_open(const struct symbols_search *search, struct faultline_error *error);
void symbols_close(struct symbols *symbols); /* accepts NULL */

/* Stores what has been looked up, if the search uses the cache. Failure costs only speed. */
void symbols_save_cache(struct symbols *symbols);

/* Reads all of a module's debug information and stores its index in the cache, so that later
 * sessions read none. Fails if some of it is missing or cannot be read. */
bool symbols_index_module(struct symbols_module *module, struct faultline_error *error);

/* The module that a process loaded from `path`; the same one for the same arguments. Nothing is
 * opened until it is needed, and never a file with another build id. A module without a build id
 * matches a file at its path that has none either, or a file of its name in the search's paths.
 * If its file was replaced, add " (deleted)" to the path, as the kernel does. NULL only if memory
 * ran out. */
struct symbols_module *symbols_module(struct symbols *symbols, const char *path,
                                      const uint8_t *build_id, size_t build_id_size);

/* The module in a file that the user chose: a program, a library or a debug file. */
struct symbols_module *symbols_module_from_file(struct symbols *symbols, const char *path,
                                                struct faultline_error *error);

/* The module made before the given one, or with NULL the newest. */
struct symbols_module *symbols_next_module(struct symbols *symbols, struct symbols_module *module);

/* Answers queries, in any order and with repeats. One call for all is much faster than one each.
 * Fails only if memory ran out. */
bool symbols_look_up(struct symbols_module *module, struct symbols_query *queries, size_t count);

enum symbols_level {
    SYMBOLS_NONE,     /* no file was found */
    SYMBOLS_EXPORTED, /* the names in .dynsym, so most functions have none */
    SYMBOLS_NAMES,    /* a full symbol table */
    SYMBOLS_LINES,    /* DWARF */
};

struct symbols_status {
    enum symbols_level level;
    const char *binary_path, *debug_path; /* NULL if not found */
    /* A sentence that says what is missing and how to get it (the build id to look for, a dwz, .dwo
     * or .dwp file), or NULL. Look-ups can add to it, so ask after them. */
    const char *problem;
    bool is_unverified; /* as in struct frame_caveats, which look-ups leave to the caller */
};
struct symbols_status symbols_module_status(struct symbols_module *module);

#endif
