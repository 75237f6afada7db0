#include "collector/intake/spool.h"

#include "base/macros.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVED_SPACE (64 * MIB) /* for the index, and for the rest of the machine */

bool spool_prepare(struct spool *spool, struct faultline_error *error)
{
    if (!file_make_directories(spool->directory, error))
        return false;
    struct directory_reader reader = {
        .fd = open(spool->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (reader.fd < 0)
        return error_from_errno(error, "cannot open %s", spool->directory);
    for (const char *name; (name = directory_next(&reader, NULL));)
        unlinkat(reader.fd, name, 0);
    close(reader.fd);
    return true;
}

bool spool_check_room(struct spool *spool, uint64_t size, struct refusal *refusal)
{
    if (*spool->stored + spool->spooled + size > spool->limit)
        return REFUSE(refusal, MHD_HTTP_INSUFFICIENT_STORAGE,
                      "the store has reached its limit of %" PRIu64 " MiB", spool->limit / MIB);
    struct statvfs disk;
    if (statvfs(spool->directory, &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize < RESERVED_SPACE + size)
        return REFUSE(refusal, MHD_HTTP_INSUFFICIENT_STORAGE, "the collector's disk is full");
    return true;
}

bool spool_file_open(struct spool_file *file, struct refusal *refusal)
{
    if (!file->is_open)
        file->is_open = store_file_begin(&file->file, file->spool->directory, &refusal->error);
    return file->is_open || refusal_from_error(refusal);
}

static bool grow(struct spool_file *file, uint64_t size, struct refusal *refusal)
{
    if (!spool_check_room(file->spool, size, refusal))
        return false;
    file->spool->spooled += size;
    file->size += size;
    return true;
}

bool spool_file_append(struct spool_file *file, const void *bytes, size_t size,
                       struct refusal *refusal)
{
    if (size == 0)
        return true;
    if (!grow(file, size, refusal) || !spool_file_open(file, refusal))
        return false;
    return file_write_all(file->file.fd, bytes, size) ||
           error_from_errno(&refusal->error, "cannot write %s", file->file.partial_path) ||
           refusal_from_error(refusal);
}

bool spool_file_measure(struct spool_file *file, struct refusal *refusal)
{
    struct stat status;
    if (fstat(file->file.fd, &status) == 0)
        return grow(file, (uint64_t)status.st_size - file->size, refusal);
    error_from_errno(&refusal->error, "cannot read %s", file->file.partial_path);
    return refusal_from_error(refusal);
}

bool spool_file_map(struct spool_file *file, struct refusal *refusal)
{
    return !file->is_open ||
           file_map_descriptor(file->file.fd, file->file.partial_path, &file->view,
                               &refusal->error) ||
           refusal_from_error(refusal);
}

void spool_file_flush(struct spool_file *file)
{
    if (file->size > 0)
        sync_file_range(file->file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool spool_file_commit(struct spool_file *file, const char *path, struct faultline_error *error)
{
    if (fdatasync(file->file.fd) != 0)
        return error_from_errno(error, "cannot write %s", path);
    file->is_open = false;
    return store_file_commit(&file->file, path, 0, error);
}

void spool_file_release(struct spool_file *file)
{
    file_unmap(&file->view);
    if (file->is_open)
        store_file_discard(&file->file);
    file->spool->spooled -= file->size;
    file->size = 0;
    file->is_open = false;
}
