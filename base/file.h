/* Files and directories. Async-signal-safe; every descriptor is close-on-exec. */
#ifndef FAULTLINE_BASE_FILE_H
#define FAULTLINE_BASE_FILE_H

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* On failure errno says why. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Waits for a poll() event. Fails at the timeout, or if the descriptor is broken. */
bool file_wait(int fd, short event, uint64_t nanoseconds);

/* Reads the start of a file and terminates it. Returns the length, or -1 with errno set. */
ssize_t file_read_start(const char *path, char *buffer, size_t capacity);

/* These read a file of unknown size, as in /proc, up to `limit` bytes, and terminate it. They
 * return NULL if it cannot be opened or memory runs out. */
char *file_read_whole(struct arena *arena, const char *path, size_t limit, size_t *size);
char *file_read_rest(struct arena *arena, int fd, size_t limit, size_t *size);

/* Creates a directory and its missing parents, for their owner alone. */
bool file_make_directories(const char *path, struct faultline_error *error);

/* A regular file, mapped read-only. Anything else is refused without blocking on it. */
struct file_view {
    const uint8_t *bytes;
    size_t size;
    uint64_t modified; /* nanoseconds since 1970 */
};
bool file_map(const char *path, struct file_view *view, struct faultline_error *error);
/* `name` is for messages. The descriptor stays the caller's. */
bool file_map_descriptor(int fd, const char *name, struct file_view *view,
                         struct faultline_error *error);
void file_unmap(struct file_view *view);

/* Reads a directory without the allocation that opendir() makes. Start one as {.fd = fd}. */
struct directory_reader {
    int fd;
    size_t at, filled;
    _Alignas(8) char buffer[4096];
};

/* Returns the next name other than "." and "..", or NULL. *type, if given, is a DT_ value. */
const char *directory_next(struct directory_reader *reader, unsigned char *type);

#endif
