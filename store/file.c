/* Adding files to a store so that they appear whole or not at all. Async-signal-safe. */
#include "store/store.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool store_file_begin_in(struct store_file *file, const struct store_folder *folder,
                         struct faultline_error *error)
{
    const char *directory = folder->path;
    file->folder_fd = folder->fd;
    /* Processes in different containers share pids, hence the clock. */
    do {
        text_print(file->partial_path, sizeof file->partial_path, "%s/%d-%llx%s", directory,
                   getpid(), (unsigned long long)clock_read(CLOCK_REALTIME), STORE_PARTIAL_SUFFIX);
        file->fd = store_folder_open_file(folder, file->partial_path, O_RDWR | O_CREAT | O_EXCL);
    } while (file->fd < 0 && errno == EEXIST);
    return file->fd >= 0 || error_from_errno(error, "cannot write in %s", directory);
}

bool store_file_begin(struct store_file *file, const char *directory, struct faultline_error *error)
{
    return store_file_begin_in(file, STORE_FOLDER_BY_PATH(directory), error);
}

void store_file_discard(struct store_file *file)
{
    if (file->fd < 0)
        return;
    store_folder_unlink(&(struct store_folder){.fd = file->folder_fd}, file->partial_path);
    close(file->fd);
    file->fd = -1;
}

static void directory_of(char directory[PATH_MAX], const char *path)
{
    text_print(directory, PATH_MAX, "%.*s.", text_folder_length(path), path);
}

static bool sync_directory_of(const char *path)
{
    char directory[PATH_MAX];
    directory_of(directory, path);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool synced = fsync(fd) == 0;
    close(fd);
    return synced;
}

static bool give_name(const struct store_file *file, const char *path, unsigned flags)
{
    if (!(flags & STORE_KEEP_FIRST))
        return rename(file->partial_path, path) == 0;
    return (link(file->partial_path, path) == 0 || errno == EEXIST) &&
           unlink(file->partial_path) == 0;
}

bool store_file_commit(struct store_file *file, const char *path, unsigned flags,
                       struct faultline_error *error)
{
    bool durable = flags & STORE_DURABLE;
    if ((durable && fsync(file->fd) != 0) || !give_name(file, path, flags) ||
        (durable && !sync_directory_of(path))) {
        error_from_errno(error, "cannot save %s", path);
        store_file_discard(file);
        return false;
    }
    close(file->fd);
    file->fd = -1;
    return true;
}

bool store_write_file(const char *path, const void *bytes, size_t size, unsigned flags,
                      struct faultline_error *error)
{
    char directory[PATH_MAX];
    struct store_file file;
    directory_of(directory, path);
    if (!store_file_begin(&file, directory, error))
        return false;
    if (file_write_all(file.fd, bytes, size))
        return store_file_commit(&file, path, flags, error);
    error_from_errno(error, "cannot write %s", path);
    store_file_discard(&file);
    return false;
}

bool store_write_companion(const char *dump_path, enum store_companion companion, const void *bytes,
                           size_t size, unsigned flags, struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!store_companion_path(path, dump_path, companion))
        return error_set(error, FAULTLINE_ERROR_LIMIT, "the path %s is too long", dump_path);
    return store_write_file(path, bytes, size, flags, error);
}

bool store_prepare_path(char path[PATH_MAX], const char *root, const struct report *report,
                        struct faultline_error *error)
{
    char program[STORE_PROGRAM_SIZE];
    store_program_name(program, report->product[0] ? report->product : "unknown", NULL);
    struct text text = text_begin(path, PATH_MAX);
    text_format(&text, "%s/%s", root, program);
    if (!store_create_root(root, error) || !file_make_directories(path, error))
        return false;
    text_format(&text, "/%s%s", report->id, STORE_DUMP_SUFFIX);
    return !text.truncated ||
           error_set(error, FAULTLINE_ERROR_LIMIT, "the path %s is too long", root);
}
