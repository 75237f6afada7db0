/* Choosing the store from the environment, which is not for a signal handler. */
#include "store/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char root[PATH_MAX], const char *parent, const char *separator, const char *child,
                 struct faultline_error *error)
{
    enum { ROOM_FOR_NAMES = 256 };
    if (!text_print(root, PATH_MAX - ROOM_FOR_NAMES, "%s%s%s", parent, separator, child))
        return error_set(error, FAULTLINE_ERROR_LIMIT, "the store's path is longer than %d bytes",
                         PATH_MAX - ROOM_FOR_NAMES - 1);
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/'; length--)
        root[length - 1] = '\0';
    return true;
}

bool store_absolute_root(char root[PATH_MAX], const char *path, struct faultline_error *error)
{
    char current[PATH_MAX];
    if (path[0] == '/')
        return join(root, "", "", path, error);
    if (!getcwd(current, sizeof current))
        return error_from_errno(error, "cannot find the current directory for the store %s", path);
    return join(root, current, current[1] ? "/" : "", path, error);
}

/* Services often have a home such as /nonexistent or /, or one that sudo left behind. */
static bool is_own_directory(const char *path)
{
    struct stat status;
    return path && path[0] == '/' && path[1] && stat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool store_default_root(char root[PATH_MAX], struct faultline_error *error)
{
    const char *chosen = secure_getenv("FAULTLINE_DIR");
    if (chosen && chosen[0])
        return store_absolute_root(root, chosen, error);
    const char *state = secure_getenv("XDG_STATE_HOME");
    if (state && state[0] == '/')
        return join(root, state, "/", "faultline", error);
    const char *home = secure_getenv("HOME");
    if (is_own_directory(home))
        return join(root, home, "/", ".local/state/faultline", error);
    return store_private_root(root, 0);
}
