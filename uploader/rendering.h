/* An analysis as the bytes of a file. */
#ifndef FAULTLINE_UPLOADER_RENDERING_H
#define FAULTLINE_UPLOADER_RENDERING_H

#include "analysis/analysis.h"
#include "base/file.h"

enum rendering { RENDERING_RESOLVED, RENDERING_JSON, RENDERING_TEXT };

/* Nothing is quoted from source files. */
bool rendering_write(const struct analysis *analysis, enum rendering rendering, FILE *out,
                     struct faultline_error *error);

/* The same into memory. Release the view with file_unmap(), even after a failure. */
bool rendering_make(const struct analysis *analysis, enum rendering rendering,
                    struct file_view *view, struct faultline_error *error);

/* Writes the report's dump and every rendering as a bundle, as bundle_write() does. */
bool rendering_write_bundle(const struct analysis *analysis, struct file_view dump, int fd,
                            struct faultline_error *error);

#endif
