/* Debug files as a symbol server handles them. */
#ifndef FAULTLINE_SYMBOLIZER_DEBUG_FILE_H
#define FAULTLINE_SYMBOLIZER_DEBUG_FILE_H

#include "symbolizer/cache/stored_answers.h"
#include "symbolizer/elf/build_id.h"
#include "symbolizer/find/search.h"

struct debug_file_identity {
    struct build_id build_id;
    uint64_t size;
    bool has_dwarf, has_symtab, has_code; /* a dwz file counts as having DWARF */
};

/* Reads only the file's headers. Fails with FAULTLINE_ERROR_FORMAT if it is not an ELF file, is cut
 * short, or has no build id. */
bool debug_file_identify(const char *path, struct debug_file_identity *identity,
                         struct faultline_error *error);

/* Every session uses the index that it finds at a debug file's path with this suffix. */
#define DEBUG_FILE_INDEX_SUFFIX INDEX_SUFFIX

/* Reads all of a file's functions and lines, and replaces `index_path` with their index. The two
 * files may then be moved or copied together. `search` finds a dwz file and split DWARF.
 *
 * FAULTLINE_ERROR_FORMAT means that the file cannot be read. After any other failure it is usable
 * without an index. FAULTLINE_ERROR_NOT_FOUND means that it has no DWARF, is itself a dwz file, or
 * lacks its dwz or .dwo files. */
bool debug_file_index(const struct symbols_search *search, const char *path, const char *index_path,
                      struct faultline_error *error);

#endif
