#include "analysis/import.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/import/core_handler.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct argument_list symbol_paths;
static struct import_options settings;

#define NOT_GIVEN UINT64_MAX
static uint64_t pid = NOT_GIVEN, uid = NOT_GIVEN, gid = NOT_GIVEN, dump_mode = NOT_GIVEN;
static uint64_t signal_number, seconds;

static int import_one(const char *path)
{
    struct faultline_error error;
    struct import_result result;
    if (!import_file(path, &settings, &result, &error))
        return command_fail(&error);
    if (result.was_stored)
        fprintf(stderr, "faultline: %s is in the store already; remove it to import it anew\n",
                result.id);
    puts(result.id);
    return EXIT_OK;
}

static int handle_kernel_core(struct argument_list files)
{
    if (pid > INT_MAX || uid >= UINT32_MAX || gid >= UINT32_MAX || dump_mode > UINT_MAX)
        return command_usage_error("--pid, --uid, --gid and --dump-mode go together, and take the "
                                   "kernel's %%P, %%u, %%g and %%d");
    if (files.count != 1 || strcmp(files.items[0], "-") != 0)
        return command_usage_error("with --uid, the core must come from standard input: -");
    /* Each user has a store, so root's environment must not choose one. */
    if (!command_store_option)
        settings.root = NULL;
    return core_handler_run(
        (struct core_origin){(pid_t)pid, (uid_t)uid, (gid_t)gid, (unsigned)dump_mode}, settings);
}

static int run(struct argument_list files)
{
    struct faultline_error error;
    static char root[PATH_MAX];
    if (signal_number >= NSIG || __builtin_mul_overflow(seconds, SECOND, &settings.time))
        return command_usage_error("--signal takes a signal's number, and --time seconds");
    if (strcmp(files.items[0], "-") == 0 && isatty(STDIN_FILENO))
        return command_usage_error("a core cannot come from a terminal");
    if (!command_store_root(root, &error))
        return command_fail(&error);
    settings.root = root;
    settings.signal = (int)signal_number;
    settings.analysis.symbol_paths = symbol_paths.items;
    if (pid != NOT_GIVEN || uid != NOT_GIVEN || gid != NOT_GIVEN || dump_mode != NOT_GIVEN)
        return handle_kernel_core(files);

    int status = EXIT_OK;
    for (size_t i = 0; i < files.count; i++)
        if (import_one(files.items[i]) != EXIT_OK)
            status = EXIT_FAILED;
    return status;
}

static const struct command_option options[] = {
    {"symbols", 's', "PATH", "a file or folder of binaries and debug files; may be repeated",
     .list = &symbol_paths},
    {"sysroot", 0, "DIR", "where the crashed machine's files are, in place of /",
     .string = &settings.analysis.sysroot},
    {"command-line", 0, NULL, "keep the command line",
     .flag = &settings.condense.keep_command_line},
    {"environment", 0, NULL, "keep the environment", .flag = &settings.condense.keep_environment},
    {"time", 0, "SECONDS", "when it crashed, since 1970 (core_pattern: %t)", .number = &seconds},
    {"signal", 0, "NUMBER", "the signal, if the core names none (core_pattern: %s)",
     .number = &signal_number},
    {"pid", 0, "PID", "for core_pattern: %P", .number = &pid},
    {"uid", 0, "UID", "for core_pattern: %u", .number = &uid},
    {"gid", 0, "GID", "for core_pattern: %g", .number = &gid},
    {"dump-mode", 0, "MODE", "for core_pattern: %d", .number = &dump_mode},
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_import = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Store core files and other tools' minidumps as reports",
    .description = "Walks each file's stacks, stores a small minidump and prints its id.\n"
                   "The heap, the environment and the command line are left out.\n"
                   "A core may be compressed by zstd, xz or lz4. - reads one from standard input.\n"
                   "As the kernel's core_pattern handler, it stores each report for its own user,\n"
                   "in that user's default store or in DIR/UID. The core itself is discarded.\n",
    .examples = "faultline import core\n"
                "coredumpctl dump | faultline import -\n"
                "faultline import --symbols build/ crashpad/pending/*.dmp\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
