#include "report/bundle/zip_reader.h"

#include "base/macros.h"
#include "report/bundle/stream.h"

#include <libdeflate.h>
#include <limits.h>
#include <string.h>

static bool fail_damaged(const struct zip_reader *reader, struct faultline_error *error)
{
    return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is a damaged or cut-off zip", reader->name);
}

static bool read_entry(struct zip_reader *reader, struct zip_entry *entry,
                       struct faultline_error *error)
{
    unz_file_info64 info;
    char name[PATH_MAX] = "";
    int moved =
        entry == reader->entries ? unzGoToFirstFile(reader->zip) : unzGoToNextFile(reader->zip);
    if (moved != UNZ_OK || unzGetCurrentFileInfo64(reader->zip, &info, name, sizeof name - 1, NULL,
                                                   0, NULL, 0) != UNZ_OK)
        return fail_damaged(reader, error);
    *entry =
        (struct zip_entry){arena_copy(&reader->arena, name, strlen(name)), info.uncompressed_size,
                           info.crc, info.compression_method, info.flag};
    if (!entry->name)
        return error_out_of_memory(error);
    return unzGetFilePos64(reader->zip, &entry->position) == UNZ_OK || fail_damaged(reader, error);
}

static bool read_directory(struct zip_reader *reader, struct zip_limits limits,
                           struct faultline_error *error)
{
    unz_global_info64 info;
    if (unzGetGlobalInfo64(reader->zip, &info) != UNZ_OK)
        return fail_damaged(reader, error);
    if (info.number_entry > limits.entries)
        return error_set(error, FAULTLINE_ERROR_LIMIT, "%s has more than %zu entries", reader->name,
                         limits.entries);
    reader->entries = ARENA_ARRAY(&reader->arena, struct zip_entry, (size_t)info.number_entry + 1);
    if (!reader->entries)
        return error_out_of_memory(error);
    for (uint64_t room = limits.inflated_bytes; reader->entry_count < info.number_entry;) {
        struct zip_entry *entry = &reader->entries[reader->entry_count++];
        if (!read_entry(reader, entry, error))
            return false;
        if (entry->size > room)
            return error_set(error, FAULTLINE_ERROR_LIMIT, "%s inflates to more than %zu bytes",
                             reader->name, limits.inflated_bytes);
        room -= entry->size;
    }
    return true;
}

bool zip_reader_open(struct zip_reader *reader, struct file_view zip, const char *name,
                     struct zip_limits limits, struct faultline_error *error)
{
    *reader = (struct zip_reader){.name = name, .arena = {.supplier = &arena_heap}};
    if (zip.size == 0)
        return fail_damaged(reader, error);
    reader->stream = fmemopen((void *)(uintptr_t)zip.bytes, zip.size, "r");
    if (!reader->stream)
        return error_out_of_memory(error);
    zlib_filefunc64_def functions = bundle_stream_functions(reader->stream);
    reader->zip = unzOpen2_64(name, &functions);
    return reader->zip ? read_directory(reader, limits, error) : fail_damaged(reader, error);
}

void zip_reader_close(struct zip_reader *reader)
{
    if (reader->zip)
        unzClose(reader->zip);
    if (reader->stream)
        fclose(reader->stream);
    arena_release(&reader->arena);
}

/* Which other methods can be read, and with how much memory, depends on how minizip was built. */
static bool open_entry(const struct zip_reader *reader, const struct zip_entry *entry,
                       struct faultline_error *error)
{
    enum { STORED = 0, ENCRYPTED_FLAG = 1 };
    if (entry->flags & ENCRYPTED_FLAG)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is encrypted", reader->name);
    if (entry->method != STORED && entry->method != Z_DEFLATED)
        return error_set(error, FAULTLINE_ERROR_FORMAT,
                         "%s is compressed with a method other than deflate", reader->name);
    return (unzGoToFilePos64(reader->zip, &entry->position) == UNZ_OK &&
            unzOpenCurrentFile(reader->zip) == UNZ_OK) ||
           fail_damaged(reader, error);
}

/* The size and the CRC are checked here. minizip-ng inflates past the size that an entry declares,
 * and both libraries skip the CRC of an entry that does not end where they expect. */
bool zip_reader_inflate(const struct zip_reader *reader, const struct zip_entry *entry, int fd,
                        struct faultline_error *error)
{
    if (!open_entry(reader, entry, error))
        return false;
    unsigned char buffer[16 * KIB];
    uint64_t left = entry->size;
    uint32_t crc = 0;
    int got;
    while ((got = unzReadCurrentFile(reader->zip, buffer, sizeof buffer)) > 0 &&
           (uint64_t)got <= left) {
        if (!file_write_all(fd, buffer, (size_t)got))
            return error_from_errno(error, "cannot extract %s", reader->name);
        crc = libdeflate_crc32(crc, buffer, (size_t)got);
        left -= (uint64_t)got;
    }
    unzCloseCurrentFile(reader->zip);
    return (got == 0 && left == 0 && crc == entry->crc) || fail_damaged(reader, error);
}
