#include "report/bundle/layout.h"

static void *open_stream(void *stream, const void *name, int mode)
{
    (void)name, (void)mode;
    return stream;
}

static int leave_open(void *unused, void *stream)
{
    (void)unused, (void)stream;
    return 0;
}

zlib_filefunc64_def bundle_stream_functions(FILE *stream)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_stream;
    functions.zclose_file = leave_open;
    functions.opaque = stream;
    return functions;
}
