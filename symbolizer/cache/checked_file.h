/* A file with a checksum for each block, so that a reader need check only the parts it uses. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_CHECKED_FILE_H
#define FAULTLINE_SYMBOLIZER_CACHE_CHECKED_FILE_H

#include "base/file.h"

struct checked_file {
    struct file_view file;
    struct file_view contents; /* aligned to 8 bytes */
    bool *is_checked;          /* for each block of them; NULL if they need no check */
};

/* Takes a mapped file. Fails, and unmaps it, if it has another format version or stamp. */
bool checked_file_open(struct checked_file *checked, struct file_view file, uint64_t stamp);
void checked_file_close(struct checked_file *checked);

/* Whether a part of the contents is as it was written. */
bool checked_file_verify(const struct checked_file *checked, const void *part, size_t size);

/* Replaces the file at `path` in one step. The contents are the parts, end to end. */
bool checked_file_write(const char *path, uint64_t stamp, const struct file_view *parts,
                        size_t part_count, struct faultline_error *error);

size_t checked_file_size(const struct file_view *parts, size_t part_count);

#endif
