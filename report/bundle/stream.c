#include "report/bundle/stream.h"

static void *open_stream(void *stream, const void *name, int mode)
{
    (void)name, (void)mode;
    return stream;
}

static unsigned long read_stream(void *unused, void *stream, void *bytes, unsigned long size)
{
    (void)unused;
    return fread(bytes, 1, size, stream);
}

static unsigned long write_stream(void *unused, void *stream, const void *bytes, unsigned long size)
{
    (void)unused;
    return fwrite(bytes, 1, size, stream);
}

static ZPOS64_T tell_stream(void *unused, void *stream)
{
    (void)unused;
    return (ZPOS64_T)ftello(stream);
}

static long seek_stream(void *unused, void *stream, ZPOS64_T offset, int origin)
{
    (void)unused;
    int whence = origin == ZLIB_FILEFUNC_SEEK_CUR   ? SEEK_CUR
                 : origin == ZLIB_FILEFUNC_SEEK_END ? SEEK_END
                                                    : SEEK_SET;
    return fseeko(stream, (off_t)offset, whence);
}

static int leave_open(void *unused, void *stream)
{
    (void)unused, (void)stream;
    return 0;
}

static int stream_error(void *unused, void *stream)
{
    (void)unused;
    return ferror(stream);
}

/* Every member is ours, since fill_fopen64_filefunc() leaves them all empty in minizip-ng. */
zlib_filefunc64_def bundle_stream_functions(FILE *stream)
{
    return (zlib_filefunc64_def){
        .zopen64_file = open_stream,
        .zread_file = read_stream,
        .zwrite_file = write_stream,
        .ztell64_file = tell_stream,
        .zseek64_file = seek_stream,
        .zclose_file = leave_open,
        .zerror_file = stream_error,
        .opaque = stream,
    };
}
