/* What the bundle's writer and its reader agree on. */
#ifndef FAULTLINE_UPLOADER_BUNDLE_LAYOUT_H
#define FAULTLINE_UPLOADER_BUNDLE_LAYOUT_H

#include <minizip/ioapi.h>
#include <stddef.h>
#include <stdint.h>

#define BUNDLE_DUMP_NAME "report.dmp"
#define BUNDLE_RESOLVED_NAME "report.resolved"
#define BUNDLE_ATTACHMENT_FOLDER "attachments/"

/* A zip for minizip to read from memory or to write to a descriptor. Its own files are not
 * close-on-exec, and lose the cause of a failed write. */
struct bundle_stream {
    const uint8_t *bytes; /* when reading */
    int fd;               /* when writing */
    uint64_t position, size;
    int write_errno; /* of the first write that failed */
};

zlib_filefunc64_def bundle_stream_functions(struct bundle_stream *stream);

#endif
