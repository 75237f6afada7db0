#include "cli/commands.h"

#include "base/program.h"
#include "cli/run/ptrace.h"
#include "report/heap_guard.h"
#include "store/path.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a shell has them. */
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

#define NOT_GIVEN UINT64_MAX

static const char *product, *release;
static uint64_t heap_guard_rate = NOT_GIVEN;
static bool wants_throw_sites, wants_referenced_memory;
static bool uses_ptrace;

static bool export_option(const char *variable, const char *value, struct faultline_error *error)
{
    return !value || setenv(variable, value, 1) == 0 || error_out_of_memory(error);
}

static bool prepend(const char *variable, const char *value, struct faultline_error *error)
{
    const char *old = getenv(variable);
    char *joined;
    if (asprintf(&joined, "%s%s%s", value, old && *old ? ":" : "", old ? old : "") < 0)
        return error_out_of_memory(error);
    bool set = setenv(variable, joined, 1) == 0;
    free(joined);
    return set || error_out_of_memory(error);
}

static bool preload(const char *name, struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!command_installed_path(path, FAULTLINE_LIBDIR, name, error))
        return false;
    if (!strchr(path, ' '))
        return prepend("LD_PRELOAD", path, error);
    /* Spaces separate the entries of LD_PRELOAD, but not those of the search path. */
    *strrchr(path, '/') = '\0';
    return prepend("LD_LIBRARY_PATH", path, error) && prepend("LD_PRELOAD", name, error);
}

static bool preload_heap_guard(struct faultline_error *error)
{
    if (heap_guard_rate == NOT_GIVEN)
        return true;
    char rate[24];
    snprintf(rate, sizeof rate, "%" PRIu64, heap_guard_rate);
    return export_option("FAULTLINE_HEAP_GUARD", rate, error) &&
           (heap_guard_rate == 0 || preload("libfaultline-heap-guard.so", error));
}

/* The last to be added comes first. */
static bool preload_libraries(struct faultline_error *error)
{
    return (!wants_throw_sites || preload("libfaultline-throw-sites.so", error)) &&
           preload("libfaultline-preload.so", error) && preload_heap_guard(error);
}

/* Children may change directory, so they get the store as an absolute path. */
static bool pass_on_store(struct faultline_error *error)
{
    char root[PATH_MAX];
    if (!command_store_root(root, error))
        return false;
    struct faultline_error problem;
    if (!store_create_root(root, &problem) ||
        (access(root, W_OK) != 0 && !error_from_errno(&problem, "cannot write in %s", root)))
        command_fail(&problem); /* the handler has stores of last resort, so the program runs */
    bool chosen = command_store_option || getenv("FAULTLINE_DIR");
    return !chosen || setenv("FAULTLINE_DIR", root, 1) == 0 || error_out_of_memory(error);
}

/* Another C library's loader would refuse to start the program with our library. */
static bool preload_if_possible(const char *program, struct faultline_error *error)
{
    enum program_kind kind = program_kind_of_command(program);
    if (kind == PROGRAM_STATIC || kind == PROGRAM_FOREIGN) {
        error_set(error, FAULTLINE_ERROR_FORMAT,
                  "%s is %s: unless it links Faultline, its crashes need `run --ptrace`", program,
                  kind == PROGRAM_STATIC ? "fully static" : "for another C library or CPU");
        command_fail(error);
    }
    return program_refuses_preload(kind) || preload_libraries(error);
}

static bool add_handler(const char *program, struct faultline_error *error)
{
    /* AddressSanitizer would refuse to start behind a preloaded library. */
    return preload_if_possible(program, error) &&
           prepend("ASAN_OPTIONS", PROGRAM_ASAN_OPTION, error);
}

static int run(struct argument_list operands)
{
    if (heap_guard_rate != NOT_GIVEN && heap_guard_rate > HEAP_GUARD_RATE_LIMIT)
        return command_usage_error("--heap-guard takes a number up to %d", HEAP_GUARD_RATE_LIMIT);
    struct faultline_error error;
    /* The add-ons work through the handler. */
    bool needs_handler = !uses_ptrace || wants_throw_sites || heap_guard_rate != NOT_GIVEN;
    if ((needs_handler && !add_handler(operands.items[0], &error)) || !pass_on_store(&error) ||
        !export_option("FAULTLINE_PRODUCT", product, &error) ||
        !export_option("FAULTLINE_VERSION", release, &error) ||
        !export_option("FAULTLINE_REFERENCED_MEMORY", wants_referenced_memory ? "1" : NULL, &error))
        return command_fail(&error);
    if (uses_ptrace)
        ptrace_start_watcher();
    execvp(operands.items[0], (char *const *)operands.items);
    error_from_errno(&error, "cannot run %s", operands.items[0]);
    command_fail(&error);
    return error.status == FAULTLINE_ERROR_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

const struct command command_run = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .summary = "Run an unmodified program with the crash handler",
    .description =
        "The program takes this command's place, so its exit status or signal is passed\n"
        "on. Its children get the handler too. Set-uid programs ignore preloaded libraries,\n"
        "and must call faultline_init() themselves. --ptrace preloads nothing: it also reports\n"
        "kills, and static, Go and musl programs, but rules out debuggers.\n",
    .examples = "faultline run -- ./server --port 8080\n"
                "faultline run --ptrace -- ./static-server\n"
                "faultline run --product billing --release 2.1 -- python3 billing.py\n",
    .options =
        (const struct command_option[]){
            {"ptrace", 0, NULL, "watch from outside, and report kills too", .flag = &uses_ptrace},
            {"product", 0, "NAME",
             "the name in reports (default: $FAULTLINE_PRODUCT, or the program's)",
             .string = &product},
            {"release", 0, "VERSION", "the version in reports (default: $FAULTLINE_VERSION)",
             .string = &release},
            {"heap-guard", 0, "N",
             "put one allocation in N between guard pages: 20000 in production, 1 to debug",
             .number = &heap_guard_rate},
            {"throw-sites", 0, NULL, "show where an uncaught C++ exception was first thrown",
             .flag = &wants_throw_sites},
            {"referenced-memory", 0, NULL, "keep the objects that the crashed code points to",
             .flag = &wants_referenced_memory},
            COMMAND_STORE_OPTION,
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options_end_at_operand = true,
    .run = run,
};
