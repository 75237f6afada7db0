/* The places where a file with a given build id or name may lie. */
#ifndef FAULTLINE_SYMBOLIZER_FIND_FINDER_H
#define FAULTLINE_SYMBOLIZER_FIND_FINDER_H

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/find/catalog.h"
#include "symbolizer/find/download.h"
#include "symbolizer/find/search.h"

struct finder {
    struct symbols_search search;
    struct catalog catalog;
    bool has_catalog;
    struct downloader downloader;
};

/* One search. Every function below offers it the files that open, and returns true as soon as
 * `accept` does. `accept` takes the file, and has to check that it is the right one. */
struct file_search {
    struct finder *finder;
    bool (*accept)(const struct file_search *search, struct elf_file *file);
    void *context;
    struct faultline_error *open_error; /* why a file that is there did not open; may be NULL */
};

/* A path on this machine. */
__attribute__((format(printf, 2, 3))) bool finder_try_path(const struct file_search *search,
                                                           const char *format, ...);
/* A path that a report or a file named: below the sysroot, then as it is, if paths are trusted. */
__attribute__((format(printf, 2, 3))) bool finder_try_named_path(const struct file_search *search,
                                                                 const char *format, ...);
/* A library's bare name, in the usual folders of the sysroot and the system, if paths are trusted.
 */
bool finder_try_library_folders(const struct file_search *search, const char *name);
bool finder_try_descriptors(const struct file_search *search);
/* Build-id folders: in the search's paths, the sysroot and the system. */
bool finder_try_id_folders(const struct file_search *search, const struct build_id *id);
/* Anywhere below the search's paths. An unknown id finds the files that have none. */
bool finder_try_catalog_name(const struct file_search *search, const char *name);
bool finder_try_catalog_id(const struct file_search *search, const struct build_id *id);
/* debuginfod, if the search allows it. */
bool finder_try_servers(const struct file_search *search, enum download_kind kind,
                        const struct build_id *id, const char *name);

#endif
