/* Finding what commands work on: the store, a report, and our other installed files. */
#include "cli/common/command.h"

#include "base/macros.h"
#include "store/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *command_store_option;

bool command_store_root(char root[PATH_MAX], struct faultline_error *error)
{
    return command_store_option ? store_absolute_root(root, command_store_option, error)
                                : store_default_root(root, error);
}

bool command_find_report(char path[PATH_MAX], const char *operand, struct faultline_error *error)
{
    if (strchr(operand, '/') || (strcmp(operand, "latest") != 0 && access(operand, F_OK) == 0))
        return text_print(path, PATH_MAX, "%s", operand) ||
               error_set(error, FAULTLINE_ERROR_LIMIT, "the report's path is too long");
    char root[PATH_MAX];
    if (!command_store_root(root, error))
        return false;
    struct store_scan scan;
    const struct store_entry *entry = NULL;
    struct faultline_error cause;
    if (store_scan(root, &scan, error) && !(entry = store_find(&scan, operand, &cause)))
        error_set(error, cause.status, "%s (looked in %s)", cause.message, root);
    if (entry)
        text_print(path, PATH_MAX, "%s", entry->path);
    store_scan_release(&scan);
    return entry != NULL;
}

static bool strip_suffix(char *path, const char *directory)
{
    bool matches = text_ends_with(path, directory);
    if (matches)
        path[strlen(path) - strlen(directory)] = '\0';
    return matches;
}

bool command_installed_path(char path[PATH_MAX], const char *directory, const char *name,
                            struct faultline_error *error)
{
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix))
        return error_from_errno(error, "cannot find this program through /proc/self/exe");
    *strrchr(prefix, '/') = '\0';
    /* A build tree has "bin" and "lib" whatever the install will have. */
    if (!strip_suffix(prefix, "/" FAULTLINE_HELPERDIR) &&
        !strip_suffix(prefix, "/" FAULTLINE_BINDIR))
        strip_suffix(prefix, "/bin");
    const char *const directories[] = {directory, "lib", "."};
    for (size_t i = 0; i < COUNT(directories); i++)
        if (text_print(path, PATH_MAX, "%s/%s/%s", prefix, directories[i], name) &&
            access(path, F_OK) == 0)
            return true;
    return error_from_errno(error, "cannot find %s/%s/%s", prefix, directory, name);
}
