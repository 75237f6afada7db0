/* Writing an analysis as the files that make up a bundle. */
#ifndef FAULTLINE_RENDER_EXPORT_H
#define FAULTLINE_RENDER_EXPORT_H

#include "analysis/analysis.h"
#include "base/file.h"

enum export_format { EXPORT_RESOLVED, EXPORT_JSON, EXPORT_TEXT };

/* Nothing is quoted from source files. */
bool export_write(const struct analysis *analysis, enum export_format format, FILE *out,
                  struct faultline_error *error);

/* The same into memory. Release the view with file_unmap(), even after a failure. */
bool export_to_memory(const struct analysis *analysis, enum export_format format,
                      struct file_view *view, struct faultline_error *error);

/* Writes the report's dump and every format as a bundle, as bundle_write() does. */
bool export_write_bundle(const struct analysis *analysis, struct file_view dump, int fd,
                         struct faultline_error *error);

#endif
