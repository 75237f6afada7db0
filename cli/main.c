#include "cli/commands.h"

#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IN_HELPER(command_name, line)                                                              \
    &(const struct command)                                                                        \
    {                                                                                              \
        .name = (command_name), .summary = (line), .helper = "faultline-" command_name             \
    }

static const struct command *const commands[] = {
    &command_run,
    &command_capture,
    &command_list,
    &command_show,
    &command_rm,
    &command_prune,
    &command_symbolize,
    &command_import,
    &command_debug,
    &command_doctor,
    IN_HELPER("pack", "Bundle a report as a zip file"),
    IN_HELPER("upload", "Send pending reports to a server"),
    IN_HELPER("upload-symbols", "Send debug files to a collector"),
    IN_HELPER("serve", "Collect reports, and show them in a browser"),
};

static int print_help(void)
{
    printf("Usage: faultline COMMAND [OPTION]... [ARGUMENT]...\n"
           "Capture, read and upload crash reports.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT(commands); i++)
        printf("  %-14s  %s\n", commands[i]->name, commands[i]->summary);
    printf("\nOptions:\n"
           "  -h, --help     print this help; after a command, that command's\n"
           "      --version  print the version\n"
           "\nExamples:\n"
           "  faultline run -- ./server --port 8080\n"
           "  faultline list\n"
           "  faultline show latest --threads\n"
           "  faultline upload --url https://crashes.example.com/submit\n");
    return EXIT_OK;
}

/* getopt takes any abbreviation of --url, since no other option of `upload` starts as it does. */
static bool is_url_option(const char *argument, size_t length)
{
    return length > strlen("--") && strncmp(argument, "--url", length) == 0;
}

/* A URL can hold a key, which must not be in the arguments of a program that we start. */
static bool move_url_to_environment(char **argv)
{
    char **remaining = argv;
    for (; *argv; argv++) {
        size_t length = strcspn(*argv, "=");
        const char *url = !is_url_option(*argv, length) ? NULL
                          : (*argv)[length] == '='      ? *argv + length + 1
                          : argv[1]                     ? *++argv
                                                        : NULL;
        if (!url)
            *remaining++ = *argv;
        else if (setenv("FAULTLINE_URL", url, 1) != 0)
            return false;
    }
    *remaining = NULL;
    return true;
}

static int start_helper(const struct command *command, char **argv)
{
    char path[PATH_MAX];
    struct faultline_error error;
    if (strncmp(command->name, "upload", strlen("upload")) == 0 && !move_url_to_environment(argv))
        error_out_of_memory(&error);
    else if (command_installed_path(path, FAULTLINE_HELPERDIR, command->helper, &error)) {
        argv[0] = path;
        execv(path, argv);
        error_from_errno(&error, "cannot run %s", path);
    }
    return command_fail(&error);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(argv[0], commands[i]->name) == 0)
            return commands[i]->helper ? start_helper(commands[i], argv)
                                       : command_main(commands[i], argc, argv);
    return command_usage_error("unknown command '%.*s'", (int)strcspn(argv[0], "="), argv[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return command_usage_error("a command is needed");
    if (strcmp(argv[1], "--version") == 0)
        return puts("faultline " FAULTLINE_VERSION) < 0 ? EXIT_FAILED : EXIT_OK;
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return dispatch(2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0)
        return print_help();
    return dispatch(argc - 1, argv + 1);
}
