#include "cli/commands.h"
#include "cli/symbolize/filter.h"
#include "cli/symbolize/filter_print.h"
#include "cli/symbolize/heap.h"

#include <stdlib.h>
#include <unistd.h>

static const char *file, *sysroot;
static struct argument_list symbol_paths;
static bool no_cache, make_index;

static void print_problems(const struct filter *filter)
{
    for (struct symbols_module *module = NULL;
         (module = symbols_next_module(filter->symbols, module));) {
        bool is_unused = module == filter->chosen && filter->saw_trace;
        const char *problem = is_unused ? NULL : symbols_module_status(module).problem;
        if (problem) {
            fputs("faultline: note: ", stderr);
            filter_print_text(stderr, problem);
            fputc('\n', stderr);
        }
    }
}

static bool filter_input(struct filter *filter, struct argument_list addresses,
                         struct faultline_error *error)
{
    if (addresses.count == 0)
        return filter_descriptor(filter, STDIN_FILENO, error);
    for (size_t i = 0; i < addresses.count; i++) {
        const char *word = addresses.items[i];
        struct span text = {word, word + strlen(word)};
        if (!pasted_is_address_list(text))
            return error_set(error, FAULTLINE_ERROR_FORMAT, "not an address: %s", word);
        if (!filter_text(filter, text))
            return error_out_of_memory(error);
    }
    return true;
}

static bool symbolize(struct symbols *symbols, struct argument_list addresses,
                      struct faultline_error *error)
{
    struct filter filter = {.symbols = symbols, .chosen_path = file, .output = stdout};
    if (file && !(filter.chosen = symbols_module_from_file(symbols, file, error)))
        return false;
    if (make_index)
        return symbols_index_module(filter.chosen, error);
    if (!filter_input(&filter, addresses, error))
        return false;
    print_problems(&filter);
    symbols_save_cache(symbols);
    if (file && !filter.saw_trace && filter.first_unread_line > 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "line %zu holds no address",
                         filter.first_unread_line);
    if (!filter.saw_trace && filter.saw_stray_address)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "addresses need -e FILE");
    return true;
}

/* The file may also be what the frames of a raw trace need. */
static const char **list_search_paths(size_t *count)
{
    const char **paths = calloc(symbol_paths.count + 1, sizeof *paths);
    for (*count = 0; paths && *count < symbol_paths.count; ++*count)
        paths[*count] = symbol_paths.items[*count];
    if (paths && file)
        paths[(*count)++] = file;
    return paths;
}

static int run(struct argument_list addresses)
{
    if (addresses.count > 0 && !file)
        return command_usage_error("addresses need -e FILE");
    if (make_index && (!file || addresses.count > 0 || no_cache))
        return command_usage_error("--index needs -e FILE, and takes no addresses or --no-cache");
    static char output_buffer[64 * KIB];
    setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    heap_tune_for_libdw();

    struct symbols_search search = {.sysroot = sysroot,
                                    .trust_paths = true,
                                    .use_cache = !no_cache,
                                    .use_debuginfod = true,
                                    .show_progress = true};
    const char **paths = list_search_paths(&search.path_count);
    search.paths = paths;
    struct faultline_error error;
    struct symbols *symbols = paths ? symbols_open(&search, &error) : NULL;
    bool done =
        paths ? symbols && symbolize(symbols, addresses, &error) : error_out_of_memory(&error);
    symbols_close(symbols);
    free(paths);
    return done ? EXIT_OK : command_fail(&error);
}

const struct command command_symbolize = {
    .name = "symbolize",
    .operands = "[ADDRESS...]",
    .summary = "Turn addresses, or a raw trace in a log, into functions and lines",
    .description =
        "With -e, reads hexadecimal addresses from the operands or standard input. For each, it\n"
        "prints a function line and a file:line line, inlined frames first, then an empty line.\n"
        "Frames of a raw trace are symbolized where they stand, and other lines pass through.\n",
    .examples = "faultline symbolize -e ./app 0x1234 main+0x14\n"
                "journalctl -u app | faultline symbolize --symbols ./debug-files\n",
    .options =
        (const struct command_option[]){
            {"exe", 'e', "FILE", "the program, library or debug file", .string = &file},
            {"symbols", 's', "PATH", "a file or folder with symbols; may be repeated",
             .list = &symbol_paths},
            {"sysroot", 0, "DIR", "a copy of the crashed machine's files", .string = &sysroot},
            {"index", 0, NULL, "index the file in the cache for fast look-ups, and exit",
             .flag = &make_index},
            {"no-cache", 0, NULL, "neither read nor write the cache", .flag = &no_cache},
            {0},
        },
    .max_operands = SIZE_MAX,
    .run = run,
};
