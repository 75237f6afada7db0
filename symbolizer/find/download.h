/* Files from the debuginfod servers in $DEBUGINFOD_URLS. */
#ifndef FAULTLINE_SYMBOLIZER_FIND_DOWNLOAD_H
#define FAULTLINE_SYMBOLIZER_FIND_DOWNLOAD_H

#include "symbolizer/elf/build_id.h"

#include <limits.h>

enum download_kind { DOWNLOAD_BINARY, DOWNLOAD_DEBUG };

/* Start one zeroed. */
struct downloader {
    struct download_client *client;
    bool has_given_up; /* there is no server, or they do not answer */
};

/* Gives the path of the file in the client library's cache. `name` is what to call the file on
 * stderr while it arrives; with NULL nothing is printed. */
bool download_file(struct downloader *downloader, enum download_kind kind,
                   const struct build_id *id, const char *name, char path[PATH_MAX]);
void download_end(struct downloader *downloader);

#endif
