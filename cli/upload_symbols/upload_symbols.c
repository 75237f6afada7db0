/* `faultline upload-symbols`: a program of its own, so that other commands need not load libcurl.
 */
#include "base/clock.h"
#include "base/printable.h"
#include "cli/common/command.h"
#include "cli/upload_symbols/client.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const char *url, *ca_file;
static bool replace;

static struct {
    bool is_shown; /* stderr is a terminal */
    size_t file, file_count;
    uint64_t drawn_at;
} progress;

static void draw_progress(uint64_t sent, uint64_t size)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!progress.is_shown || now - progress.drawn_at < 100 * MILLISECOND)
        return;
    progress.drawn_at = now;
    fprintf(stderr, ERASE_LINE "[%zu/%zu] %" PRIu64 "%% of %.1f MB%s", progress.file,
            progress.file_count, 100 * sent / size, (double)size / 1e6,
            sent == size ? ", being indexed" : "");
}

static void print_outcome(struct debug_files *files, const struct debug_file *file,
                          enum symbol_outcome outcome, const struct faultline_error *error)
{
    const struct debug_file_identity *identity = &file->identity;
    const char *path = printable_copy(&files->arena, file->path);
    if (progress.is_shown)
        fputs(ERASE_LINE, stderr);
    if (outcome == SYMBOLS_REFUSED)
        fprintf(stderr, "faultline upload-symbols: %s was refused: %s\n", path, error->message);
    else if (outcome != SYMBOLS_FAILED)
        printf("[%zu/%zu] %s %s %s (%s)\n", progress.file, progress.file_count,
               outcome == SYMBOLS_SENT ? "sent   " : "skipped", identity->build_id.hex, path,
               identity->has_dwarf    ? "debug information"
               : identity->has_symtab ? "function names only"
                                      : "code only");
    fflush(stdout);
}

static int send_files(struct symbol_client *client, struct debug_files *files)
{
    size_t counts[SYMBOLS_FAILED] = {[SYMBOLS_REFUSED] = files->unusable_count};
    progress.is_shown = isatty(STDERR_FILENO);
    progress.file_count = files->count;
    for (size_t i = 0; i < files->count; i++) {
        struct faultline_error error;
        progress.file = i + 1;
        enum symbol_outcome outcome = symbol_client_send(client, &files->items[i], replace, &error);
        print_outcome(files, &files->items[i], outcome, &error);
        if (outcome == SYMBOLS_FAILED)
            return command_fail(&error);
        counts[outcome]++;
    }
    printf("%zu sent, %zu already there, %zu failed\n", counts[SYMBOLS_SENT],
           counts[SYMBOLS_PRESENT], counts[SYMBOLS_REFUSED]);
    return counts[SYMBOLS_REFUSED] > 0 ? EXIT_FAILED : EXIT_OK;
}

static int find_and_send(struct symbol_client *client, struct debug_files *files,
                         const char *const *paths)
{
    struct faultline_error error;
    if (!symbol_client_open(client, &error))
        return error.status == FAULTLINE_ERROR_ARGUMENT ? command_usage_error("%s", error.message)
                                                        : command_fail(&error);
    if (!debug_files_find(files, paths, &error))
        return command_fail(&error);
    if (files->count > 0)
        return send_files(client, files);
    error_set(&error, FAULTLINE_ERROR_NOT_FOUND,
              "found no program, library or debug file with a build id");
    return files->unusable_count > 0 ? EXIT_FAILED : command_fail(&error);
}

/* The given value or else the variable's, without the blanks that CI systems leave around secrets.
 * NULL if nothing is left. */
static const char *setting(struct arena *arena, const char *value, const char *variable)
{
    value = value ? value : getenv(variable);
    while (value && isspace((unsigned char)*value))
        value++;
    size_t length = value ? strlen(value) : 0;
    while (length > 0 && isspace((unsigned char)value[length - 1]))
        length--;
    return length > 0 ? arena_copy(arena, value, length) : NULL;
}

static int run(struct argument_list paths)
{
    struct debug_files files = {{.supplier = &arena_heap}};
    struct symbol_client client = {setting(&files.arena, url, "FAULTLINE_URL"),
                                   setting(&files.arena, NULL, "FAULTLINE_SYMBOL_KEY"),
                                   setting(&files.arena, ca_file, "FAULTLINE_CA_FILE"),
                                   draw_progress};
    int status = !client.url ? command_usage_error("give the collector's address with --url")
                 : !client.key
                     ? command_usage_error("set FAULTLINE_SYMBOL_KEY to the collector's symbol key")
                     : find_and_send(&client, &files, paths.items);
    symbol_client_close(&client);
    arena_release(&files.arena);
    return status;
}

static const struct command command = {
    .name = "upload-symbols",
    .operands = "PATH...",
    .summary = "Send debug files to a collector",
    .description =
        "Sends the programs, libraries and debug files below the paths, but not those that\n"
        "the collector has. The key is taken from $FAULTLINE_SYMBOL_KEY.\n",
    .examples = "faultline upload-symbols --url https://crashes.example.com/ build/\n",
    .options =
        (const struct command_option[]){
            {"url", 0, "URL", "the collector (default: $FAULTLINE_URL)", .string = &url},
            {"replace", 0, NULL, "also send the files that the collector has", .flag = &replace},
            {"ca-file", 0, "FILE", "trust these certificate authorities, not the system's",
             .string = &ca_file},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&command, argc, argv);
}
