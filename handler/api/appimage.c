#include "handler/api/appimage.h"

#include "base/macros.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* The runtime mounts the image at $TMPDIR/.mount_NAMEXXXXXX, where the last six are random. */
#define MOUNT_PREFIX "/.mount_"
enum { RANDOM_LENGTH = 6 };

/* The runtime's variables are inherited by whatever the application starts, so they count only for
 * an executable below $APPDIR. */
static bool from_variables(char stable[PATH_MAX], const char *executable)
{
    const char *image = secure_getenv("APPIMAGE"), *folder = secure_getenv("APPDIR");
    size_t length = folder ? strlen(folder) : 0;
    if (!image || length == 0 || strncmp(executable, folder, length) != 0 ||
        executable[length] != '/')
        return false;
    text_print(stable, PATH_MAX, "%s%s", image, executable + length);
    return true;
}

/* For a program whose launcher has cleared the environment. */
static bool from_mount_point(char stable[PATH_MAX], const char *executable)
{
    const char *mount = strstr(executable, MOUNT_PREFIX);
    const char *name = mount ? mount + strlen(MOUNT_PREFIX) : NULL;
    const char *inside = name ? strchr(name, '/') : NULL;
    if (!inside)
        return false;
    const char *random = inside - MIN(inside - name, RANDOM_LENGTH);
    text_print(stable, PATH_MAX, "%.*s%s", (int)(random - executable), executable, inside);
    return true;
}

bool appimage_stable_path(char stable[PATH_MAX], const char *executable)
{
    return from_variables(stable, executable) || from_mount_point(stable, executable);
}
