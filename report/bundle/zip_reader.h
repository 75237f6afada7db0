/* Listing and inflating the entries of an untrusted zip, within limits. */
#ifndef FAULTLINE_REPORT_BUNDLE_ZIP_READER_H
#define FAULTLINE_REPORT_BUNDLE_ZIP_READER_H

#include "base/arena.h"
#include "base/file.h"

#include <stdio.h>
#include <unzip.h>

struct zip_entry {
    const char *name;
    uint64_t size; /* inflated */
    unsigned long crc, method, flags;
    unz64_file_pos position;
};

struct zip_reader {
    struct zip_entry *entries;
    size_t entry_count;

    const char *name; /* of the zip, for messages */
    struct arena arena;
    FILE *stream;
    unzFile zip;
};

struct zip_limits {
    size_t entries, inflated_bytes;
};

/* Lists the entries. Fails with FAULTLINE_ERROR_LIMIT past a limit, and with FAULTLINE_ERROR_FORMAT
 * if the zip is damaged. Close the reader even after a failure. */
bool zip_reader_open(struct zip_reader *reader, struct file_view zip, const char *name,
                     struct zip_limits limits, struct faultline_error *error);
void zip_reader_close(struct zip_reader *reader);

/* Writes an entry's bytes to `fd`, in constant memory, and never more than its declared size. */
bool zip_reader_inflate(const struct zip_reader *reader, const struct zip_entry *entry, int fd,
                        struct faultline_error *error);

#endif
