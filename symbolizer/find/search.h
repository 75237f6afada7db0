/* Where a session looks for files. */
#ifndef FAULTLINE_SYMBOLIZER_FIND_SEARCH_H
#define FAULTLINE_SYMBOLIZER_FIND_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero means the system's build-id folder alone. What it points to must outlast the session. */
struct symbols_search {
    const char *const *paths; /* files, and folders to search to any depth */
    size_t path_count;
    /* A folder in which only .build-id/xx/rest.debug and .build-id/xx/rest are tried, so that its
     * size does not matter. May be NULL, and need not exist. */
    const char *build_id_folder;
    const int *descriptors; /* open ELF files, such as a deleted executable; they stay open */
    size_t descriptor_count;
    const char *sysroot; /* holds the crashed machine's files, in place of "/"; may be NULL */
    /* When the process ended, in nanoseconds since 1970, or 0. A module without a build id does not
     * match a file at its path that was written later. */
    uint64_t crash_time;

    /* Open a module's own path, and the paths that files name (debug links, .dwo and dwz files).
     * Leave it off for strangers' reports: then only `paths`, `descriptors` and the build-id
     * folders are searched. */
    bool trust_paths;
    bool use_cache;      /* read the user's cache, and let symbols_save_cache() write it */
    bool use_debuginfod; /* ask the servers in $DEBUGINFOD_URLS for what is not on this machine */
    bool show_progress;  /* of those downloads, on stderr */
};

#endif
