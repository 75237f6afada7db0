/* What the bundle's writer and its reader agree on. */
#ifndef FAULTLINE_REPORT_BUNDLE_LAYOUT_H
#define FAULTLINE_REPORT_BUNDLE_LAYOUT_H

#include <minizip/ioapi.h>
#include <stdio.h>

#define BUNDLE_DUMP_NAME "report.dmp"
#define BUNDLE_RESOLVED_NAME "report.resolved"
#define BUNDLE_ATTACHMENT_FOLDER "attachments/"

/* Has minizip work on an open stream, which stays the caller's. The files that minizip opens itself
 * need a name, and are not close-on-exec. */
zlib_filefunc64_def bundle_stream_functions(FILE *stream);

#endif
