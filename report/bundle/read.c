#include "report/bundle/bundle.h"

#include "report/bundle/layout.h"
#include "report/bundle/stream.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unzip.h>

struct entry {
    bool found;
    unz64_file_pos position;
    unz_file_info64 info;
};

struct reader {
    unzFile zip;
    const char *name;
    struct entry dump, resolved;
    struct faultline_error *error;
};

bool bundle_recognize(const void *bytes, size_t size)
{
    return size >= 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0);
}

static bool fail_damaged(const struct reader *reader)
{
    return error_set(reader->error, FAULTLINE_ERROR_FORMAT, "%s is a damaged or cut-off zip",
                     reader->name);
}

static bool is_dump_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcasecmp(suffix, ".dmp") == 0 &&
           strncmp(name, BUNDLE_ATTACHMENT_FOLDER, strlen(BUNDLE_ATTACHMENT_FOLDER)) != 0;
}

/* Notes the current entry if it is wanted, and gives its inflated size. */
static bool scan_entry(struct reader *reader, uint64_t *size)
{
    unz_file_info64 info;
    char name[PATH_MAX] = "";
    if (unzGetCurrentFileInfo64(reader->zip, &info, name, sizeof name - 1, NULL, 0, NULL, 0))
        return false;
    *size = info.uncompressed_size;
    struct entry *entry = is_dump_name(name)                        ? &reader->dump
                          : strcmp(name, BUNDLE_RESOLVED_NAME) == 0 ? &reader->resolved
                                                                    : NULL;
    if (!entry || entry->found)
        return true;
    *entry = (struct entry){.found = true, .info = info};
    return unzGetFilePos64(reader->zip, &entry->position) == UNZ_OK;
}

static bool scan_directory(struct reader *reader, size_t inflated_limit)
{
    unz_global_info64 info;
    if (unzGetGlobalInfo64(reader->zip, &info) != UNZ_OK)
        return fail_damaged(reader);
    if (info.number_entry > BUNDLE_ENTRY_LIMIT)
        return error_set(reader->error, FAULTLINE_ERROR_LIMIT, "%s has more than %d entries",
                         reader->name, BUNDLE_ENTRY_LIMIT);
    for (uint64_t i = 0, room = inflated_limit, size; i < info.number_entry; i++, room -= size) {
        int moved = i == 0 ? unzGoToFirstFile(reader->zip) : unzGoToNextFile(reader->zip);
        if (moved != UNZ_OK || !scan_entry(reader, &size))
            return fail_damaged(reader);
        if (size > room)
            return error_set(reader->error, FAULTLINE_ERROR_LIMIT,
                             "%s inflates to more than %zu bytes", reader->name, inflated_limit);
    }
    return reader->dump.found ||
           error_set(reader->error, FAULTLINE_ERROR_FORMAT, "%s holds no minidump", reader->name);
}

/* Which other methods can be read, and with how much memory, depends on how minizip was built. */
static bool open_entry(const struct reader *reader, const struct entry *entry)
{
    enum { STORED = 0, ENCRYPTED_FLAG = 1 };
    if (entry->info.flag & ENCRYPTED_FLAG)
        return error_set(reader->error, FAULTLINE_ERROR_FORMAT, "%s is encrypted", reader->name);
    if (entry->info.compression_method != STORED && entry->info.compression_method != Z_DEFLATED)
        return error_set(reader->error, FAULTLINE_ERROR_FORMAT,
                         "%s is compressed with a method other than deflate", reader->name);
    return (unzGoToFilePos64(reader->zip, &entry->position) == UNZ_OK &&
            unzOpenCurrentFile(reader->zip) == UNZ_OK) ||
           fail_damaged(reader);
}

/* The size and the CRC are checked here. minizip-ng inflates past the size that an entry declares,
 * and both libraries skip the CRC of an entry that does not end where they expect. */
static bool inflate_entry(const struct reader *reader, const struct entry *entry, int fd)
{
    if (!open_entry(reader, entry))
        return false;
    unsigned char buffer[16 * KIB];
    uint64_t left = entry->info.uncompressed_size;
    unsigned long crc = 0;
    int got;
    while ((got = unzReadCurrentFile(reader->zip, buffer, sizeof buffer)) > 0 &&
           (uint64_t)got <= left) {
        if (!file_write_all(fd, buffer, (size_t)got))
            return error_from_errno(reader->error, "cannot extract %s", reader->name);
        crc = crc32(crc, buffer, (unsigned)got);
        left -= (uint64_t)got;
    }
    unzCloseCurrentFile(reader->zip);
    return (got == 0 && left == 0 && crc == entry->info.crc) || fail_damaged(reader);
}

bool bundle_extract(struct file_view zip, const char *name, size_t inflated_limit, int dump_fd,
                    int resolved_fd, struct faultline_error *error)
{
    struct reader reader = {.name = name, .error = error};
    if (zip.size == 0)
        return fail_damaged(&reader);
    FILE *stream = fmemopen((void *)(uintptr_t)zip.bytes, zip.size, "r");
    if (!stream)
        return error_out_of_memory(error);
    zlib_filefunc64_def functions = bundle_stream_functions(stream);
    reader.zip = unzOpen2_64(name, &functions);
    bool extracted = (reader.zip || fail_damaged(&reader)) &&
                     scan_directory(&reader, inflated_limit) &&
                     inflate_entry(&reader, &reader.dump, dump_fd) &&
                     (resolved_fd < 0 || !reader.resolved.found ||
                      inflate_entry(&reader, &reader.resolved, resolved_fd));
    if (reader.zip)
        unzClose(reader.zip);
    fclose(stream);
    return extracted;
}

bool bundle_open(struct bundle *bundle, struct file_view zip, const char *name,
                 struct faultline_error *error)
{
    *bundle = (struct bundle){0};
    int dump = memfd_create("dump", MFD_CLOEXEC), resolved = memfd_create("resolved", MFD_CLOEXEC);
    bool opened = dump < 0 || resolved < 0
                      ? error_from_errno(error, "cannot extract %s", name)
                      : bundle_extract(zip, name, BUNDLE_INFLATED_LIMIT, dump, resolved, error) &&
                            file_map_descriptor(dump, name, &bundle->dump, error) &&
                            file_map_descriptor(resolved, name, &bundle->resolved, error);
    if (dump >= 0)
        close(dump);
    if (resolved >= 0)
        close(resolved);
    return opened;
}

void bundle_close(struct bundle *bundle)
{
    file_unmap(&bundle->dump);
    file_unmap(&bundle->resolved);
}
