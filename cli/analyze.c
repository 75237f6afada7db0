/* faultline-analyze, which `faultline serve` runs to symbolize reports within limits. */
#include "collector/analyzer/child.h"

#include "cli/common/command.h"
#include "collector/paths.h"
#include "symbolizer/symbols.h"

static uint64_t seconds, memory = UINT64_MAX;
static struct argument_list symbols;
static bool debuginfod;
static const char *store = ".";

static int run(struct argument_list operands)
{
    struct faultline_error error;
    struct symbols *session = NULL; /* so that each debug file is read once for all reports */
    char uploaded[PATH_MAX];
    struct analysis_options options = {.store = store,
                                       .build_id_folder = uploaded,
                                       .symbol_paths = symbols.items,
                                       .debuginfod = debuginfod,
                                       .session = &session};
    bool done =
        path_in_store(uploaded, store, PATH_SYMBOLS, &error) && analyze_confine(memory, &error);
    for (size_t i = 1; done && i < operands.count; i++)
        done =
            analyze_file(operands.items[i], operands.items[0], &options, (unsigned)seconds, &error);
    if (session)
        symbols_save_cache(session);
    symbols_close(session);
    if (!done) /* the collector passes this line on */
        fprintf(stderr, "%s\n", error.message);
    return done ? EXIT_OK : EXIT_FAILED;
}

static const struct command command_analyze = {
    .name = "analyze",
    .operands = "FORMAT FILE...",
    .summary = "Symbolize reports for the collector",
    .options =
        (const struct command_option[]){
            {"store", 0, "DIR", "the store, with its rules and uploaded symbols", .string = &store},
            {"seconds", 0, "N", "the time that one report may take", .number = &seconds},
            {"memory", 0, "BYTES", "the memory that this process may take", .number = &memory},
            {"symbols", 0, "PATH", "a debug file, or a folder of them", .list = &symbols},
            {"debuginfod", 0, NULL, "ask the servers in $DEBUGINFOD_URLS", .flag = &debuginfod},
            {0},
        },
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&command_analyze, argc, argv);
}
