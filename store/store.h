/* Listing, finding and adding reports. Async-signal-safe, apart from store_scan() and finding. */
#ifndef FAULTLINE_STORE_STORE_H
#define FAULTLINE_STORE_STORE_H

#include "report/report.h"
#include "store/folder.h"
#include "store/path.h"

enum store_state { STORE_PENDING, STORE_SENT, STORE_REJECTED };
const char *store_state_name(enum store_state state);

struct store_entry {
    const char *id;
    const char *path;
    enum store_state state;
    unsigned companions; /* bit N is set when companion N exists */
};

/* The reports of a store, as their file names describe them. */
struct store_scan {
    struct arena arena;
    struct store_entry *entries; /* in no particular order */
    size_t count;
    bool is_sorted;   /* by the first search */
    uint64_t dropped; /* reports that quotas have removed */
};

/* Lists the reports below a root, or below one program's folder, without opening them. A folder
 * that does not exist yet is empty. Release the scan even after a failure. */
bool store_scan(const char *directory, struct store_scan *scan, struct faultline_error *error);
void store_scan_release(struct store_scan *scan);

/* Adds the reports of one folder to a scan that has an arena, and the paths of the folders in it
 * to `folders`, if given. It removes what writers that died over an hour ago left unfinished. */
bool store_scan_folder(const struct store_folder *folder, struct store_scan *scan,
                       struct report_strings *folders, struct faultline_error *error);

/* Finds the entry for "latest", an id or an id's unique prefix, in any letter case. The first
 * search of a scan moves its entries. */
const struct store_entry *store_find(struct store_scan *scan, const char *wanted,
                                     struct faultline_error *error);
/* Finds the entry with exactly this path, or returns NULL. */
const struct store_entry *store_find_path(struct store_scan *scan, const char *path);

/* The size of a dump with its companions. */
uint64_t store_report_size(const char *dump_path);

/* A file that appears under its name whole or not at all, for its owner alone. */
struct store_file {
    int fd;        /* open for reading and writing */
    int folder_fd; /* as in struct store_folder */
    char partial_path[PATH_MAX];
};

enum store_commit_flag {
    STORE_DURABLE = 1,    /* on the disk, name included, before the call returns */
    STORE_KEEP_FIRST = 2, /* an existing file of that name stays, and the call succeeds */
};

/* Starts a file in a directory, which must exist. */
bool store_file_begin(struct store_file *file, const char *directory,
                      struct faultline_error *error);
bool store_file_begin_in(struct store_file *file, const struct store_folder *folder,
                         struct faultline_error *error);
/* Both close the file. A commit that fails discards it. */
bool store_file_commit(struct store_file *file, const char *path, unsigned flags,
                       struct faultline_error *error);
void store_file_discard(struct store_file *file);

/* These write or replace a small file in that way. */
bool store_write_file(const char *path, const void *bytes, size_t size, unsigned flags,
                      struct faultline_error *error);
bool store_write_companion(const char *dump_path, enum store_companion companion, const void *bytes,
                           size_t size, unsigned flags, struct faultline_error *error);

/* Creates the folder for the report's product, and gives the path that the report has there. */
bool store_prepare_path(char path[PATH_MAX], const char *root, const struct report *report,
                        struct faultline_error *error);

#endif
