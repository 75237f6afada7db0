#include "base/file.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        at += written;
        size -= (size_t)written;
    }
    return true;
}

bool file_wait(int fd, short event, uint64_t nanoseconds)
{
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + nanoseconds;
    struct pollfd watched = {fd, event};
    for (uint64_t now; (now = clock_read(CLOCK_MONOTONIC)) < deadline;)
        if (poll(&watched, 1, (int)((deadline - now) / MILLISECOND) + 1) > 0)
            return !(watched.revents & (POLLERR | POLLNVAL));
    return false;
}

static size_t read_until_full(int fd, char *buffer, size_t size)
{
    size_t filled = 0;
    while (filled < size) {
        ssize_t got = read(fd, buffer + filled, size - filled);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        filled += got > 0 ? (size_t)got : 0;
    }
    return filled;
}

static int open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

ssize_t file_read_start(const char *path, char *buffer, size_t capacity)
{
    int fd = open_for_reading(path);
    if (fd < 0)
        return -1;
    size_t length = read_until_full(fd, buffer, capacity - 1);
    buffer[length] = '\0';
    close(fd);
    return (ssize_t)length;
}

char *file_read_rest(struct arena *arena, int fd, size_t limit, size_t *size)
{
    char *contents = NULL;
    *size = 0;
    for (size_t capacity = MIN(8 * KIB, limit);; capacity = MIN(capacity * 2, limit)) {
        contents = arena_resize(arena, contents, *size + 1, capacity + 1);
        if (!contents)
            return NULL;
        *size += read_until_full(fd, contents + *size, capacity - *size);
        if (*size < capacity || capacity == limit)
            return arena_resize(arena, contents, capacity + 1, *size + 1);
    }
}

char *file_read_whole(struct arena *arena, const char *path, size_t limit, size_t *size)
{
    int fd = open_for_reading(path);
    if (fd < 0)
        return NULL;
    char *contents = file_read_rest(arena, fd, limit, size);
    close(fd);
    return contents;
}

static bool make_directory(char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;
    *slash = '\0';
    bool has_parent = make_directory(path);
    *slash = '/';
    return has_parent && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool file_make_directories(const char *path, struct faultline_error *error)
{
    char copy[PATH_MAX];
    struct stat status;
    errno = ENAMETOOLONG;
    if (text_print(copy, sizeof copy, "%s", path) && make_directory(copy) &&
        stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return true;
        errno = ENOTDIR;
    }
    return error_from_errno(error, "cannot create %s", path);
}

bool file_map_descriptor(int fd, const char *name, struct file_view *view,
                         struct faultline_error *error)
{
    struct stat status;
    *view = (struct file_view){0};
    if (fstat(fd, &status) != 0)
        return error_from_errno(error, "cannot read %s", name);
    if (!S_ISREG(status.st_mode))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is %s", name,
                         S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    if (status.st_size == 0)
        return true;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_from_errno(error, "cannot read %s", name);
    *view = (struct file_view){bytes, (size_t)status.st_size, clock_nanoseconds(status.st_mtim)};
    return true;
}

bool file_map(const char *path, struct file_view *view, struct faultline_error *error)
{
    *view = (struct file_view){0};
    int fd = open_for_reading(path);
    if (fd < 0)
        return error_from_errno(error, "cannot open %s", path);
    bool mapped = file_map_descriptor(fd, path, view, error);
    close(fd);
    return mapped;
}

void file_unmap(struct file_view *view)
{
    if (view->bytes)
        munmap((void *)(uintptr_t)view->bytes, view->size);
    *view = (struct file_view){0};
}

/* What getdents64 returns, the same on every CPU. */
struct kernel_directory_entry {
    uint64_t inode, next_offset;
    uint16_t size;
    uint8_t type;
    char name[];
};

const char *directory_next(struct directory_reader *reader, unsigned char *type)
{
    for (;;) {
        if (reader->at == reader->filled) {
            long filled =
                syscall(SYS_getdents64, reader->fd, reader->buffer, sizeof reader->buffer);
            if (filled <= 0)
                return NULL;
            reader->at = 0;
            reader->filled = (size_t)filled;
        }
        const struct kernel_directory_entry *entry = (const void *)(reader->buffer + reader->at);
        reader->at += entry->size;
        if (type)
            *type = entry->type;
        if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0)
            return entry->name;
    }
}
