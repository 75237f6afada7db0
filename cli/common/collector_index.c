#include "cli/common/collector_index.h"

#include "cli/common/command.h"
#include "collector/paths.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* In another process, so that the other commands need not load SQLite. */
bool collector_index_update(const char *root, struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!path_in_store(path, root, PATH_INBOX, NULL) || access(path, F_OK) != 0)
        return true;
    if (!command_installed_path(path, FAULTLINE_HELPERDIR, "faultline-serve", error))
        return false;
    const char *arguments[] = {path, "--update-index", "--dir", root, NULL};
    pid_t pid;
    int status = 0;
    if ((errno = posix_spawn(&pid, path, NULL, NULL, (char *const *)arguments, environ)) != 0)
        return error_from_errno(error, "cannot run %s", path);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status == 0 ||
           error_set(error, FAULTLINE_ERROR_SYSTEM,
                     "the reports are removed, but the collector's index still has their text");
}
