#include "symbolizer/inspect/libraries.h"

#include "base/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike --list alone, the variable makes glibc go on after a library that it cannot find. */
static bool start_loader(pid_t *child, const char *path, int output)
{
    Dl_info loader;
    char absolute[PATH_MAX], search[PATH_MAX];
    const char *folders = getenv("LD_LIBRARY_PATH");
    text_print(search, sizeof search, "LD_LIBRARY_PATH=%s", folders ? folders : "");
    posix_spawn_file_actions_t actions;
    if (!dladdr((void *)getauxval(AT_BASE), &loader) || !realpath(path, absolute) ||
        posix_spawn_file_actions_init(&actions) != 0)
        return false;
    const char *argv[] = {loader.dli_fname, "--list", absolute, NULL};
    const char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", search, NULL};
    bool started = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
                   posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
                   posix_spawn(child, argv[0], &actions, NULL, (char *const *)argv,
                               (char *const *)environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

/* A line is "\tNAME => PATH (0x...)" or "\tNAME => not found". */
static void add_line(struct report_pairs *libraries, struct arena *arena, const char *line)
{
    const char *arrow = strstr(line, " => ");
    if (line[0] != '\t' || !arrow)
        return;
    const char *path = arrow + strlen(" => "), *end = strrchr(path, '(');
    const char *name_copy = arena_copy(arena, line + 1, (size_t)(arrow - line - 1));
    const char *path_copy = arena_copy(arena, path, end > path ? (size_t)(end - path - 1) : 0);
    struct report_pair *added =
        name_copy && path_copy ? ARENA_APPEND(arena, libraries->items, libraries->count) : NULL;
    if (added)
        *added = (struct report_pair){name_copy, path_copy};
}

static void read_lines(struct report_pairs *libraries, struct arena *arena, int fd)
{
    FILE *stream = fdopen(fd, "r");
    if (!stream) {
        close(fd);
        return;
    }
    char line[2 * PATH_MAX];
    while (fgets(line, sizeof line, stream))
        add_line(libraries, arena, line);
    fclose(stream);
}

bool libraries_list(struct report_pairs *libraries, struct arena *arena, const char *path)
{
    int ends[2], status;
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool started = start_loader(&child, path, ends[1]);
    close(ends[1]);
    read_lines(libraries, arena, ends[0]);
    return started && waitpid(child, &status, 0) == child && (status == 0 || libraries->count);
}
