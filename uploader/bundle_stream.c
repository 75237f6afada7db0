#include "uploader/bundle_layout.h"

#include "base/file.h"
#include "base/macros.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void *open_stream(void *stream, const void *name, int mode)
{
    (void)name, (void)mode;
    return stream;
}

static uLong read_bytes(void *unused, void *opened, void *buffer, uLong size)
{
    struct bundle_stream *stream = opened;
    (void)unused;
    if (stream->position >= stream->size)
        return 0;
    size = (uLong)MIN(size, stream->size - stream->position);
    memcpy(buffer, stream->bytes + stream->position, size);
    stream->position += size;
    return size;
}

static uLong write_bytes(void *unused, void *opened, const void *buffer, uLong size)
{
    struct bundle_stream *stream = opened;
    (void)unused;
    if (stream->write_errno)
        return 0;
    if (lseek(stream->fd, (off_t)stream->position, SEEK_SET) < 0 ||
        !file_write_all(stream->fd, buffer, size)) {
        stream->write_errno = errno;
        return 0;
    }
    stream->position += size;
    stream->size = MAX(stream->size, stream->position);
    return size;
}

static ZPOS64_T tell(void *unused, void *opened)
{
    (void)unused;
    return ((struct bundle_stream *)opened)->position;
}

static long seek(void *unused, void *opened, ZPOS64_T offset, int origin)
{
    struct bundle_stream *stream = opened;
    (void)unused;
    stream->position = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? stream->position
                                 : origin == ZLIB_FILEFUNC_SEEK_END ? stream->size
                                                                    : 0);
    return 0;
}

static int first_error(void *unused, void *opened)
{
    (void)unused;
    return ((struct bundle_stream *)opened)->write_errno;
}

zlib_filefunc64_def bundle_stream_functions(struct bundle_stream *stream)
{
    return (zlib_filefunc64_def){
        .zopen64_file = open_stream,
        .zread_file = read_bytes,
        .zwrite_file = write_bytes,
        .ztell64_file = tell,
        .zseek64_file = seek,
        .zclose_file = first_error,
        .zerror_file = first_error,
        .opaque = stream,
    };
}
