/* Where an analysis looks for files, and how far it trusts the report. */
#ifndef FAULTLINE_ANALYSIS_OPTIONS_H
#define FAULTLINE_ANALYSIS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

/* With all zero, symbols are sought in the usual local folders and no server is asked. */
struct analysis_options {
    const char *dump_path; /* its .resolved companion is used; may be NULL */
    const void *resolved;  /* or the bytes of such a companion, as from a bundle */
    size_t resolved_size;
    const char *store; /* has the grouping rules; if NULL, the folder above the dump's */

    const char *const *symbol_paths; /* files and folders, ending in NULL; may be NULL */
    const char *build_id_folder;     /* holds a .build-id folder; may be NULL */
    const char *sysroot;             /* may be NULL */
    const int *descriptors;          /* the main program or libraries, already open */
    size_t descriptor_count;
    bool debuginfod;           /* ask the servers that the user has configured */
    bool untrusted;            /* open no file that the report names, nor any source file */
    bool frames_only;          /* say nothing that comes from memory or registers */
    bool crashed_thread_first; /* leave the other threads to analysis_finish() */

    /* If not NULL, the files that one report opens stay open here for the next report, which must
     * have the same options and be `untrusted`. The caller saves its cache and closes it. */
    struct symbols **session;
};

/* Whether the user has said where the report's binaries are. */
static inline bool analysis_options_name_files(const struct analysis_options *options)
{
    return options->sysroot || (options->symbol_paths && options->symbol_paths[0]);
}

#endif
