#include "cli/debug/lldb.h"

#include "base/program.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct builder {
    struct report_strings *arguments;
    struct arena *arena;
    struct faultline_error *error;
};

const char *lldb_find(struct arena *arena, struct faultline_error *error)
{
    enum { OLDEST_VERSION = 10, NEWEST_VERSION = 49 };
    char name[16], path[PATH_MAX];
    bool found = program_find(path, "lldb");
    for (int version = NEWEST_VERSION; !found && version >= OLDEST_VERSION; version--)
        found = text_print(name, sizeof name, "lldb-%d", version) && program_find(path, name);
    const char *copy = found ? arena_copy(arena, path, strlen(path)) : NULL;
    if (!found)
        error_set(error, FAULTLINE_ERROR_NOT_FOUND,
                  "neither lldb nor lldb-N is in PATH: install LLDB, or name it with --lldb");
    else if (!copy)
        error_out_of_memory(error);
    return copy;
}

static bool add(struct builder *builder, const char *argument)
{
    const char *copy = arena_copy(builder->arena, argument, strlen(argument));
    const char **added =
        ARENA_APPEND(builder->arena, builder->arguments->items, builder->arguments->count);
    if (!copy || !added)
        return error_out_of_memory(builder->error);
    *added = copy;
    return true;
}

/* LLDB evaluates what is between backquotes even inside quotes, and a newline starts a command. */
static bool is_safe_for_lldb(const char *path)
{
    for (; *path; path++) {
        if ((unsigned char)*path < ' ' || strchr("\"'`\\\x7f", *path))
            return false;
    }
    return true;
}

/* The result is absolute, so it cannot look like an option or a home directory either. */
static bool make_safe_path(char safe_path[PATH_MAX], const char *path,
                           struct faultline_error *error)
{
    if (realpath(path, safe_path) && is_safe_for_lldb(safe_path) && access(safe_path, F_OK) == 0)
        return true;
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot open %s", path);
    return text_print(safe_path, PATH_MAX, "/proc/self/fd/%d", fd);
}

static bool add_path(struct builder *builder, const char *option, const char *path)
{
    char safe_path[PATH_MAX];
    return make_safe_path(safe_path, path, builder->error) && add(builder, option) &&
           add(builder, safe_path);
}

static bool add_command(struct builder *builder, const char *option, const char *command,
                        const char *path)
{
    char safe_path[PATH_MAX], line[PATH_MAX + 128];
    return make_safe_path(safe_path, path, builder->error) &&
           text_print(line, sizeof line, "%s \"%s\"", command, safe_path) && add(builder, option) &&
           add(builder, line);
}

/* LLDB looks for a library that has moved by its name, in the folders that it is given. */
static bool add_folder_of(struct builder *builder, const char *path)
{
    char folder[PATH_MAX];
    text_print(folder, sizeof folder, "%.*s.", text_folder_length(path), path);
    return add_command(builder, "--one-line-before-file",
                       "settings append target.exec-search-paths", folder);
}

static bool add_module(struct builder *builder, const struct process *process,
                       const struct report_module *module)
{
    struct symbols_module *files = process_files(process, module);
    if (!files)
        return error_out_of_memory(builder->error);
    struct symbols_status status = symbols_module_status(files);
    const char *binary = status.binary_path, *debug = status.debug_path;
    if (binary && module->is_executable && !add_path(builder, "--file", binary))
        return false;
    if (binary && strcmp(binary, module->path) != 0 && !add_folder_of(builder, binary))
        return false;
    const char *system_folder = "/usr/lib/debug/.build-id/";
    bool lldb_finds_it = !debug || (binary && strcmp(debug, binary) == 0) ||
                         strncmp(debug, system_folder, strlen(system_folder)) == 0;
    return lldb_finds_it || add_command(builder, "--one-line", "target symbols add", debug);
}

bool lldb_add_arguments(struct report_strings *arguments, const struct process *process,
                        const char *dump_path, const char *sysroot, struct faultline_error *error)
{
    struct builder builder = {arguments, process->arena, error};
    if (sysroot && !add_command(&builder, "--one-line-before-file",
                                "platform select remote-linux --sysroot", sysroot))
        return false;
    for (size_t i = 0; i < process->report->module_count; i++) {
        if (!add_module(&builder, process, &process->report->modules[i]))
            return false;
    }
    return add_path(&builder, "--core", dump_path) && add(&builder, "--one-line") &&
           add(&builder, "thread backtrace --count 64");
}
