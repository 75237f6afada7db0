/* A program's folder in a store, open for adding and removing reports. Async-signal-safe.
 *
 * A private store lies in /var/tmp or /tmp, where another user could put a folder or a link in its
 * place after a check. So it is used through the descriptor that was checked. Other stores are used
 * by path, which spares a crash some system calls. */
#ifndef FAULTLINE_STORE_FOLDER_H
#define FAULTLINE_STORE_FOLDER_H

#include "base/error.h"

#include <fcntl.h>

struct store_folder {
    const char *path;
    int fd; /* AT_FDCWD if it is used by path */
};

#define STORE_FOLDER_BY_PATH(path) (&(const struct store_folder){path, AT_FDCWD})

/* `path` is that of a folder directly in `root`, and must outlast the result. On failure errno is
 * ENOENT if the folder is merely missing. Close it even then. */
bool store_folder_open(struct store_folder *folder, const char *root, const char *path,
                       bool should_create, struct faultline_error *error);
void store_folder_close(struct store_folder *folder);

/* These take the whole paths of files in the folder, and set errno. A new file is private. */
int store_folder_open_file(const struct store_folder *folder, const char *path, int flags);
bool store_folder_rename(const struct store_folder *folder, const char *from, const char *to);
bool store_folder_unlink(const struct store_folder *folder, const char *path);

/* Opens the folder itself, for listing. */
int store_folder_open_directory(const struct store_folder *folder);

/* Removes a report and its companions. Without a dump it fails, but the companions still go. */
bool store_folder_remove(const struct store_folder *folder, const char *dump_path,
                         struct faultline_error *error);

static inline bool store_remove(const char *dump_path, struct faultline_error *error)
{
    return store_folder_remove(STORE_FOLDER_BY_PATH(""), dump_path, error);
}

#endif
