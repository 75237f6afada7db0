#include "cli/doctor/libraries.h"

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
    const char *environment[] = {search, NULL};
    bool started = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
                   posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
                   posix_spawn(child, argv[0], &actions, NULL, (char *const *)argv,
                               (char *const *)environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

static void add_library(struct report_pairs *libraries, struct arena *arena, const char *name,
                        const char *name_end, const char *path, const char *path_end)
{
    struct report_pair library = {arena_copy(arena, name, (size_t)(name_end - name)),
                                  arena_copy(arena, path, (size_t)(path_end - path))};
    struct report_pair *added = library.key && library.value
                                    ? ARENA_APPEND(arena, libraries->items, libraries->count)
                                    : NULL;
    if (added)
        *added = library;
}

/* Lines are "\tNAME => PATH (0x...)", or else one that says which library stopped the loader. */
static void add_line(struct report_pairs *libraries, struct arena *arena, const char *line)
{
    const char *arrow = " => ", *error_text = "error while loading shared libraries: ";
    const char *start = strstr(line, arrow), *end = strrchr(line, '(');
    if (line[0] == '\t' && start && end && end > start + strlen(arrow))
        add_library(libraries, arena, line + 1, start, start + strlen(arrow), end - 1);
    start = strstr(line, error_text);
    end = start ? strstr(start + strlen(error_text), ": cannot open shared object file") : NULL;
    if (end && *(start += strlen(error_text)) != '/') /* which would be the program itself */
        add_library(libraries, arena, start, end, end, end);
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
