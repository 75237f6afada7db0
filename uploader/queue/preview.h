/* What a dry run says of a request. */
#ifndef FAULTLINE_UPLOADER_QUEUE_PREVIEW_H
#define FAULTLINE_UPLOADER_QUEUE_PREVIEW_H

#include "uploader/protocols/server.h"

#include <stdio.h>

struct outgoing_report;

/* Builds the very request that an upload would, and returns lines that describe it, for free(), or
 * NULL. Its body is also written to `save_directory`, unless that is NULL. */
char *preview_request(const struct server *server, const struct outgoing_report *outgoing,
                      const char *save_directory, struct faultline_error *error);

/* One line for a part of the body. */
void preview_text(FILE *out, const char *name, const char *text);
void preview_file(FILE *out, const char *name, size_t size);

#endif
