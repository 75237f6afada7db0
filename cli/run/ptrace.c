#include "cli/run/ptrace.h"

#include "cli/common/command.h"
#include "tracer/watch.h"

#include <stdio.h>

static const char *find_helper(char path[PATH_MAX], const char *name)
{
    return command_installed_path(path, FAULTLINE_HELPERDIR, name, NULL) ? path : NULL;
}

void ptrace_start_watcher(void)
{
    struct faultline_error error;
    char root[PATH_MAX], reporter[PATH_MAX], uploader[PATH_MAX];
    if (!command_store_root(root, &error) ||
        !watch_this_process(root, find_helper(reporter, "faultline-reporter"),
                            find_helper(uploader, "faultline-upload"), &error))
        fprintf(stderr, "faultline: the program runs unwatched: %s\n", error.message);
}
