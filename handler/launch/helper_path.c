#include "handler/launch/helper_path.h"

#include "base/macros.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An application defines it by compiling the public header with FAULTLINE_EMBED_PREFIX. */
extern const char faultline_header_path[] __attribute__((weak, visibility("hidden")));

struct search {
    char *path;
    const char *name;
    const struct settings *settings;
    struct faultline_error *error; /* why the first helper that exists was refused */
};

static bool is_owner_of(uid_t user, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == user;
}

/* In a user namespace, root is known only as the owner of "/". */
static bool is_trusted(uid_t user, const struct settings *settings)
{
    return user == 0 || user == geteuid() || is_owner_of(user, settings->executable) ||
           is_owner_of(user, "/");
}

static bool check_part(const char *part, struct stat *status, const struct search *search,
                       struct faultline_error *error)
{
    if (lstat(part, status) != 0)
        return error_from_errno(error, "cannot run %s", search->path);
    if (!is_trusted(status->st_uid, search->settings))
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "%s is not run: %s belongs to user %u",
                         search->name, part, status->st_uid);
    bool is_sticky_folder = S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX;
    if (status->st_mode & S_IWOTH && !S_ISLNK(status->st_mode) && !is_sticky_folder)
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "%s is not run: anyone can write to %s",
                         search->name, part);
    return true;
}

/* Replaces the link that is the path's first `length` bytes by its target. */
static bool expand_link(char path[PATH_MAX], size_t length)
{
    char link[PATH_MAX], target[PATH_MAX] = "";
    text_print(link, sizeof link, "%.*s", (int)length, path);
    if (readlink(link, target, sizeof target - 1) <= 0)
        return false;
    size_t kept = target[0] == '/' ? 0 : (size_t)text_folder_length(link);
    return text_print(link + kept, sizeof link - kept, "%s%s", target, path + length) &&
           text_print(path, PATH_MAX, "%s", link);
}

/* Checks each folder, link and file that the kernel would pass on its way to the helper. */
static bool check_path(const struct search *search, struct faultline_error *error)
{
    enum { LINK_LIMIT = 40 };
    char path[PATH_MAX];
    text_print(path, sizeof path, "%s", search->path);
    for (size_t end = 0, links = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        char separator = path[end];
        struct stat status;
        path[end] = '\0';
        if (!check_part(path, &status, search, error))
            return false;
        path[end] = separator;
        if (!S_ISLNK(status.st_mode))
            continue;
        if (++links > LINK_LIMIT || !expand_link(path, end))
            return error_set(error, FAULTLINE_ERROR_SYSTEM, "cannot follow the links in %s",
                             search->path);
        end = 0;
    }
    return true;
}

/* `file` may be NULL, and a folder's path ends in a slash. */
static bool try_beside(const struct search *search, const char *file, const char *relative)
{
    if (!file || file[0] != '/' ||
        !text_print(search->path, PATH_MAX, "%.*s%s%s", text_folder_length(file), file, relative,
                    search->name))
        return false;
    struct faultline_error *error =
        search->error->status == FAULTLINE_ERROR_NOT_FOUND ? search->error : NULL;
    if (access(search->path, X_OK) == 0)
        return check_path(search, error);
    return errno != ENOENT && errno != ENOTDIR &&
           error_from_errno(error, "cannot run %s", search->path);
}

/* An install, a build tree, or everything in one folder. */
static bool try_layouts(const struct search *search, const char *file)
{
    static const char *const layouts[] = {HELPERS_FROM_LIBRARY, ("../" FAULTLINE_HELPERDIR "/"),
                                          ""};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        if (try_beside(search, file, layouts[i]))
            return true;
    }
    return false;
}

bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings,
                      struct faultline_error *error)
{
    const struct search search = {path, text_base_name(name), settings, error};
    error->status = FAULTLINE_ERROR_NOT_FOUND;
    bool is_found = name[0] == '/'
                        ? try_beside(&search, name, "")
                        : try_beside(&search, settings->reporter, "") ||
                              try_layouts(&search, settings->library) ||
                              try_layouts(&search, settings->executable) ||
                              try_beside(&search, helper_path_build_tree, "") ||
                              try_beside(&search, faultline_header_path, HELPERS_FROM_HEADER) ||
                              try_beside(&search, HELPERS_AT_PREFIX, "");
    if (!is_found && error->status == FAULTLINE_ERROR_NOT_FOUND)
        error_set(error, FAULTLINE_ERROR_NOT_FOUND, "cannot run %s: it was not found%s", name,
                  name[0] == '/' ? ""
                                 : " beside the library or the program, or in " HELPERS_AT_PREFIX);
    return is_found;
}
