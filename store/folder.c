#include "store/folder.h"

#include "base/file.h"
#include "store/path.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_directory(int parent, const char *name, bool should_create)
{
    if (should_create && mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int open_private_root(const char *root, bool should_create, struct faultline_error *error)
{
    struct stat status;
    int fd = open_directory(AT_FDCWD, root, should_create);
    if (fd < 0 && errno != ENOTDIR && errno != ELOOP) {
        error_from_errno(error, "cannot open %s", root);
        return -1;
    }
    if (store_check_private_root(root, fd >= 0 && fstat(fd, &status) == 0 ? &status : NULL, error))
        return fd;
    if (fd >= 0)
        close(fd);
    errno = EPERM;
    return -1;
}

bool store_folder_open(struct store_folder *folder, const char *root, const char *path,
                       bool should_create, struct faultline_error *error)
{
    *folder = (struct store_folder){path, AT_FDCWD};
    if (!store_is_private_root(root))
        return !should_create || file_make_directories(path, error);
    folder->fd = -1;
    int root_fd = open_private_root(root, should_create, error);
    if (root_fd < 0)
        return false;
    folder->fd = open_directory(root_fd, text_base_name(path), should_create);
    close(root_fd);
    return folder->fd >= 0 || error_from_errno(error, "cannot open %s", path);
}

void store_folder_close(struct store_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = -1;
}

static const char *name_in(const struct store_folder *folder, const char *path)
{
    return folder->fd == AT_FDCWD ? path : text_base_name(path);
}

int store_folder_open_file(const struct store_folder *folder, const char *path, int flags)
{
    return openat(folder->fd, name_in(folder, path), flags | O_CLOEXEC, 0600);
}

int store_folder_open_directory(const struct store_folder *folder)
{
    const char *name = folder->fd == AT_FDCWD ? folder->path : ".";
    return openat(folder->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The calls that take a path are those that the manual asks seccomp filters to allow. */

bool store_folder_rename(const struct store_folder *folder, const char *from, const char *to)
{
    if (folder->fd == AT_FDCWD)
        return rename(from, to) == 0;
    return renameat(folder->fd, text_base_name(from), folder->fd, text_base_name(to)) == 0;
}

bool store_folder_unlink(const struct store_folder *folder, const char *path)
{
    if (folder->fd == AT_FDCWD)
        return unlink(path) == 0;
    return unlinkat(folder->fd, text_base_name(path), 0) == 0;
}

bool store_folder_remove(const struct store_folder *folder, const char *dump_path,
                         struct faultline_error *error)
{
    /* The dump goes first: without its companions it would count as unsent again. */
    bool removed = store_folder_unlink(folder, dump_path) ||
                   error_from_errno(error, "cannot remove %s", dump_path);
    if (!removed && errno != ENOENT)
        return false;
    char path[PATH_MAX];
    for (enum store_companion companion = 0; companion < COMPANION_COUNT; companion++)
        if (store_companion_path(path, dump_path, companion))
            store_folder_unlink(folder, path);
    return removed;
}
