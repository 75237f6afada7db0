/* Finding faultline-reporter and faultline-upload. */
#ifndef FAULTLINE_HANDLER_LAUNCH_HELPER_PATH_H
#define FAULTLINE_HANDLER_LAUNCH_HELPER_PATH_H

#include "handler/api/settings.h"

/* Looks for a name beside the reporter in the options, then from the library and from the program,
 * then where a static library came from, and last at the configured prefix. An absolute path is
 * only checked. A helper counts only if every part of its path belongs to root, to this user or to
 * the program's owner. Async-signal-safe. */
bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings,
                      struct faultline_error *error);

/* The helpers' folder. Only the static library in a build tree defines it. */
extern const char helper_path_build_tree[] __attribute__((weak, visibility("hidden")));

#endif
