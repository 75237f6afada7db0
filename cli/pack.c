/* `faultline pack`: a program of its own, so that other commands need not load its libraries. */
#include "cli/common/command.h"
#include "uploader/bundle_file.h"

#include <string.h>
#include <unistd.h>

static const char *output;
static struct argument_list symbols;
static bool frames_only;

static int run(struct argument_list operands)
{
    if (!output || !*output)
        return command_usage_error("say where the zip goes, with -o FILE.zip");
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return command_usage_error("a zip cannot go to a terminal");
    char path[PATH_MAX];
    struct faultline_error error;
    struct outgoing_options options = {
        .path = path, .symbol_paths = symbols.items, .frames_only = frames_only};
    if (!command_find_report(path, operands.items[0], &error) ||
        !bundle_file_save(options, output, &error))
        return command_fail(&error);
    return EXIT_OK;
}

static const struct command command = {
    .name = "pack",
    .operands = "REPORT -o FILE.zip",
    .summary = "Write a report as a zip that can be read anywhere",
    .description = "The zip holds the minidump, the resolved frames, the report as JSON and as "
                   "text,\nand its attachments. `faultline show` and the collector read it.\n",
    .examples = "faultline pack latest -o crash.zip\n"
                "faultline pack 3f9c21aa --frames-only -o crash.zip\n",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "where the zip goes; - is standard output", .string = &output},
            {"frames-only", 0, NULL, "leave out memory and register contents",
             .flag = &frames_only},
            {"symbols", 's', "PATH", "a debug file, or a folder of them", .list = &symbols},
            COMMAND_STORE_OPTION,
            {NULL},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&command, argc, argv);
}
