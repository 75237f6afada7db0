#include "analysis/import.h"

#include "cli/commands.h"

#include <stdio.h>

static struct argument_list symbol_paths;
static struct import_options settings;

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

static int run(struct argument_list files)
{
    struct faultline_error error;
    static char root[PATH_MAX];
    if (!command_store_root(root, &error))
        return command_fail(&error);
    settings.root = root;
    settings.analysis.symbol_paths = symbol_paths.items;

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
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_import = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Store core files and other tools' minidumps as reports",
    .description = "Walks each file's stacks, stores a small minidump and prints its id.\n"
                   "The heap, the environment and the command line are left out.\n",
    .examples = "faultline import core\n"
                "faultline import --symbols build/ crashpad/pending/*.dmp\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
