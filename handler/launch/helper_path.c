#include "handler/launch/helper_path.h"

#include "base/macros.h"
#include "handler/arch/native.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The application defines it by including the public header. */
extern const char faultline_header_path[] __attribute__((weak, visibility("hidden")));

struct search {
    char *path;
    const char *name;
    const struct settings *settings;
};

/* The C library's own calls, which a sandbox is likely to allow, but without its errno. */

static bool may_execute(const char *path)
{
#ifdef SYS_access
    return native_syscall(SYS_access, (long)path, X_OK, 0, 0) == 0;
#else
    return native_syscall(SYS_faccessat, AT_FDCWD, (long)path, X_OK, 0) == 0;
#endif
}

static bool read_status(const char *path, struct stat *status, int flags)
{
#ifdef SYS_newfstatat
    const long number = SYS_newfstatat;
#else
    const long number = SYS_fstatat64;
#endif
    return native_syscall(number, AT_FDCWD, (long)path, (long)status, flags) == 0;
}

static bool is_owner_of(uid_t user, const char *path)
{
    struct stat status;
    return path && read_status(path, &status, 0) && status.st_uid == user;
}

/* Whoever owns the program or the library can already run code in this process. */
static bool is_trusted(uid_t user, const struct settings *settings)
{
    return user == 0 || user == geteuid() || is_owner_of(user, settings->executable) ||
           is_owner_of(user, settings->library);
}

/* Whether the path passes through a stranger's entry in a folder that anyone can write. */
static bool may_be_planted(char *path, const struct settings *settings)
{
    bool in_open_folder = false;
    for (char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        char separator = *end;
        struct stat status;
        *end = '\0';
        bool safe = read_status(path, &status, AT_SYMLINK_NOFOLLOW) &&
                    (!in_open_folder || is_trusted(status.st_uid, settings)) &&
                    (!S_ISLNK(status.st_mode) || read_status(path, &status, 0));
        *end = separator;
        if (!safe)
            return true;
        in_open_folder = status.st_mode & S_IWOTH;
    }
    return false;
}

/* `file` may be NULL, and a folder's path ends in a slash. */
static bool try_beside(const struct search *search, const char *file, const char *relative)
{
    return file && file[0] == '/' &&
           text_print(search->path, PATH_MAX, "%.*s%s%s", text_folder_length(file), file, relative,
                      search->name) &&
           may_execute(search->path) && !may_be_planted(search->path, search->settings);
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

/* A relative path starts where the compiler ran, which is often where the program still is. */
static bool try_header(const struct search *search, const char *header)
{
    if (!header || header[0] == '/')
        return try_beside(search, header, HELPERS_FROM_HEADER);
    char relative[256];
    return text_print(relative, sizeof relative, "%.*s%s", text_folder_length(header), header,
                      HELPERS_FROM_HEADER) &&
           try_beside(search, search->settings->executable, relative);
}

bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings)
{
    const struct search search = {path, name, settings};
    return try_beside(&search, settings->reporter, "") || try_layouts(&search, settings->library) ||
           try_layouts(&search, settings->executable) ||
           try_beside(&search, helper_path_build_tree, "") ||
           try_header(&search, faultline_header_path) || try_beside(&search, HELPERS_AT_PREFIX, "");
}
