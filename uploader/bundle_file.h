/* Writing a report's bundle where a person asks for it. */
#ifndef FAULTLINE_UPLOADER_BUNDLE_FILE_H
#define FAULTLINE_UPLOADER_BUNDLE_FILE_H

#include "uploader/outgoing.h"

/* A regular file appears whole or not at all, for its owner alone. A pipe, a device or a link is
 * written through, and "-" is standard output. */
bool bundle_file_save(struct outgoing_options options, const char *output,
                      struct faultline_error *error);

#endif
