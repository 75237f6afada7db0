#include "symbolizer/cache/checked_file.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Raise it when the layout of the contents changes, or the answer that a look-up gives. */
enum { FORMAT_VERSION = 8 };

/* The contents follow this, and then a checksum for each block of them. */
struct header {
    uint64_t stamp;
    uint32_t version, size;
};
#define BLOCK_SIZE (4 * KIB)

static size_t count_blocks(size_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

static size_t total_size(const struct file_view *parts, size_t part_count)
{
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    return size;
}

size_t checked_file_size(const struct file_view *parts, size_t part_count)
{
    size_t size = total_size(parts, part_count);
    return sizeof(struct header) + size + count_blocks(size) * sizeof(uint32_t);
}

bool checked_file_open(struct checked_file *checked, struct file_view file, uint64_t stamp)
{
    const struct header *header = (const void *)file.bytes;
    *checked = (struct checked_file){file};
    if (file.size >= sizeof *header && header->version == FORMAT_VERSION &&
        header->stamp == stamp && header->size < file.size) {
        checked->contents = (struct file_view){(const uint8_t *)(header + 1), header->size};
        if (file.size == checked_file_size(&checked->contents, 1) &&
            (checked->is_checked = calloc(count_blocks(header->size) + 1, sizeof(bool))))
            return true;
    }
    checked_file_close(checked);
    return false;
}

void checked_file_close(struct checked_file *checked)
{
    file_unmap(&checked->file);
    free(checked->is_checked);
    *checked = (struct checked_file){0};
}

static bool is_intact(struct file_view contents, size_t block)
{
    size_t start = block * BLOCK_SIZE;
    const uint8_t *checksum = contents.bytes + contents.size + block * sizeof(uint32_t);
    return libdeflate_crc32((uint32_t)block, contents.bytes + start,
                            MIN(BLOCK_SIZE, contents.size - start)) ==
           bytes_load(checksum, sizeof(uint32_t), HOST_BIG_ENDIAN);
}

bool checked_file_verify(const struct checked_file *checked, const void *part, size_t size)
{
    size_t start = (size_t)((const uint8_t *)part - checked->contents.bytes);
    size_t end_block = checked->is_checked ? count_blocks(start + size) : 0;
    for (size_t block = start / BLOCK_SIZE; block < end_block; block++) {
        if (!checked->is_checked[block] && !is_intact(checked->contents, block))
            return false;
        checked->is_checked[block] = true;
    }
    return true;
}

/* Each starts from its block's number, so that a block in the wrong place fails. */
static void add_to_checksums(uint32_t *checksums, size_t position, struct file_view part)
{
    for (size_t done = 0, piece; done < part.size; done += piece, position += piece) {
        size_t block = position / BLOCK_SIZE, filled = position % BLOCK_SIZE;
        piece = MIN(part.size - done, BLOCK_SIZE - filled);
        checksums[block] =
            libdeflate_crc32(filled ? checksums[block] : (uint32_t)block, part.bytes + done, piece);
    }
}

static bool write_parts(int fd, uint64_t stamp, const struct file_view *parts, size_t part_count)
{
    struct header header = {stamp, FORMAT_VERSION, (uint32_t)total_size(parts, part_count)};
    uint32_t *checksums = calloc(count_blocks(header.size) + 1, sizeof *checksums);
    bool written = checksums && file_write_all(fd, &header, sizeof header);
    for (size_t i = 0; written && i < part_count; i++) {
        add_to_checksums(checksums, total_size(parts, i), parts[i]);
        written = file_write_all(fd, parts[i].bytes, parts[i].size);
    }
    written =
        written && file_write_all(fd, checksums, count_blocks(header.size) * sizeof *checksums);
    free(checksums);
    return written;
}

bool checked_file_write(const char *path, uint64_t stamp, const struct file_view *parts,
                        size_t part_count, struct faultline_error *error)
{
    /* Writing past the process's limit on file size would kill it. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        checked_file_size(parts, part_count) > MIN(limit.rlim_cur, UINT32_MAX))
        return error_set(error, FAULTLINE_ERROR_LIMIT, "%s would be too large", path);
    char partial[PATH_MAX + 8];
    text_print(partial, sizeof partial, "%s.XXXXXX", path);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0)
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "cannot write %s: %s", path,
                         strerror(errno));
    bool written = write_parts(fd, stamp, parts, part_count);
    if (close(fd) == 0 && written && rename(partial, path) == 0)
        return true;
    error_from_errno(error, "cannot write %s", path);
    unlink(partial);
    return false;
}
