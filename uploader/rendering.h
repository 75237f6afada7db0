/* An analysis as the bytes of a file. */
#ifndef FAULTLINE_UPLOADER_RENDERING_H
#define FAULTLINE_UPLOADER_RENDERING_H

#include "base/file.h"
#include "symbolizer/analysis.h"

enum rendering { RENDERING_RESOLVED, RENDERING_JSON, RENDERING_TEXT };

/* Nothing is quoted from source files. Release the view with file_unmap(), even after a failure. */
bool rendering_make(const struct analysis *analysis, enum rendering rendering,
                    struct file_view *view, struct faultline_error *error);

#endif
