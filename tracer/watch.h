/* Having this process, and all that it starts, watched by a tracer. */
#ifndef FAULTLINE_TRACER_WATCH_H
#define FAULTLINE_TRACER_WATCH_H

#include "base/error.h"

/* Starts the watcher, and returns once it is attached. The caller then becomes the program by exec,
 * so that its parent, its terminal and its pid are what they would be without us. `root` is the
 * store's. The other two are the helpers' paths, or NULL. */
bool watch_this_process(const char *root, const char *reporter, const char *uploader,
                        struct faultline_error *error);

#endif
