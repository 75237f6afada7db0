/* Finding faultline-reporter and faultline-upload. */
#ifndef FAULTLINE_HANDLER_LAUNCH_HELPER_PATH_H
#define FAULTLINE_HANDLER_LAUNCH_HELPER_PATH_H

#include "handler/api/settings.h"

/* Async-signal-safe, and leaves errno alone. Looks beside the reporter in the options, then from
 * the library and from the program, then where a static library came from, and last at the
 * configured prefix. It passes over what another user could have put in a folder such as /tmp. */
bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings);

/* The helpers' folder. Only the static library in a build tree defines it. */
extern const char helper_path_build_tree[] __attribute__((weak, visibility("hidden")));

#endif
