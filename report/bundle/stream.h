/* Input and output for minizip. */
#ifndef FAULTLINE_REPORT_BUNDLE_STREAM_H
#define FAULTLINE_REPORT_BUNDLE_STREAM_H

#include <stdio.h>
#include <zlib.h>

#include <ioapi.h>

/* Makes minizip use an open stream, which the caller closes. The files that minizip opens itself
 * need a name, and are not close-on-exec. */
zlib_filefunc64_def bundle_stream_functions(FILE *stream);

#endif
