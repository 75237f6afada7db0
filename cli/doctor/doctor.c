#include "cli/commands.h"
#include "cli/doctor/checks.h"

#include <stdio.h>

static struct argument_list symbol_paths;

static int print_findings(const struct doctor *doctor)
{
    static const char *const verdicts[] = {"ok", "note", "problem"};
    size_t problems = 0;
    for (size_t i = 0; i < doctor->count; i++) {
        const struct finding *finding = &doctor->findings[i];
        printf("%-8s %-10s %s\n", verdicts[finding->verdict], finding->topic, finding->statement);
        if (finding->advice)
            printf("%-8s %-10s %s\n", "", "", finding->advice);
        problems += finding->verdict == VERDICT_PROBLEM;
    }
    if (problems)
        printf("\nIts crashes will not be fully readable: %zu problem%s to fix.\n", problems,
               problems == 1 ? "" : "s");
    else
        printf("\nIts crashes will be readable.\n");
    return problems ? EXIT_FAILED : EXIT_OK;
}

static bool examine(struct doctor *doctor, const char *program, struct faultline_error *error)
{
    struct symbols_search search = {symbol_paths.items, symbol_paths.count, .trust_paths = true,
                                    .use_debuginfod = true, .show_progress = true};
    struct symbols *symbols = symbols_open(&search, error);
    char store[PATH_MAX], reporter[PATH_MAX];
    bool examined = symbols && doctor_check_program(doctor, symbols, program, error) &&
                    command_store_root(store, error);
    symbols_close(symbols);
    if (!examined)
        return false;
    bool installed =
        command_installed_path(reporter, FAULTLINE_HELPERDIR, "faultline-reporter", NULL);
    doctor_check_machine(doctor, store, installed ? reporter : NULL);
    return !doctor->arena->exhausted || error_out_of_memory(error);
}

static int run(struct argument_list operands)
{
    struct faultline_error error;
    struct arena arena = {.supplier = &arena_heap};
    struct doctor doctor = {&arena};
    int status = examine(&doctor, operands.items[0], &error) ? print_findings(&doctor)
                                                             : command_fail(&error);
    arena_release(&arena);
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .operands = "PROGRAM",
    .summary = "Say whether a program's crashes will be readable, and what to change",
    .description = "Checks the handler, the build id, debug information, unwind tables, the\n"
                   "libraries, the store and the reporter, without running PROGRAM. The exit\n"
                   "status is 1 if there is a problem; notes leave it at 0.\n",
    .examples = "faultline doctor build/app\n"
                "faultline doctor --symbols build/symbols /usr/bin/app\n",
    .options =
        (const struct command_option[]){
            {"symbols", 's', "PATH", "a file or folder of debug files; may be repeated",
             .list = &symbol_paths},
            COMMAND_STORE_OPTION,
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
