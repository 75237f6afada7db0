/* An AppImage is mounted in a new folder at each start, so its program's path is never the same. */
#ifndef FAULTLINE_HANDLER_API_APPIMAGE_H
#define FAULTLINE_HANDLER_API_APPIMAGE_H

#include <limits.h>
#include <stdbool.h>

/* If the executable is inside an AppImage, returns true and a path that stands for it at every
 * start. */
bool appimage_stable_path(char stable[PATH_MAX], const char *executable);

#endif
