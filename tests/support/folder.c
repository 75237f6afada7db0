#include "tests/support/folder.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char root[] = "/tmp/faultline-test-XXXXXX";

static void remove_root(void)
{
    folder_empty();
    rmdir(root);
}

const char *folder_root(void)
{
    static bool made;
    if (!made && (!mkdtemp(root) || atexit(remove_root) != 0))
        abort();
    made = true;
    return root;
}

const char *folder_path(const char *name)
{
    static char path[PATH_MAX];
    if (!text_print(path, sizeof path, "%s/%s", folder_root(), name))
        abort();
    return path;
}

void folder_write(const char *name, const void *bytes, size_t size)
{
    char parent[PATH_MAX];
    const char *path = folder_path(name);
    text_print(parent, sizeof parent, "%.*s", (int)(text_base_name(path) - path - 1), path);
    int fd = file_make_directories(parent, NULL) ? creat(path, 0600) : -1;
    if (fd < 0 || !file_write_all(fd, bytes, size))
        abort();
    close(fd);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type;
    return walk->level > 0 ? remove(path) : 0;
}

void folder_empty(void)
{
    if (nftw(folder_root(), remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        abort();
}
