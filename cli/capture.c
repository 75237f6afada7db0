#include "cli/commands.h"

#include "analysis/analysis.h"
#include "render/printer.h"
#include "render/render.h"
#include "report/load.h"
#include "store/load.h"
#include "tracer/capture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool json;
static struct view_options view = {.source = true, .context = true, .threads = true};
static struct argument_list symbol_paths;

/* From the stored file, so that this is what `faultline show` gives later. */
static bool show(const struct snapshot *snapshot, const char *path, struct faultline_error *error)
{
    struct analysis_options options = {.dump_path = path,
                                       .symbol_paths = symbol_paths.items,
                                       .sysroot = snapshot_sysroot(snapshot),
                                       .descriptors = &snapshot->executable_fd,
                                       .descriptor_count = snapshot->executable_fd >= 0,
                                       .debuginfod = true};
    view.colour = printer_should_colour(STDOUT_FILENO);
    struct report *report = store_load_report(path, error);
    struct analysis *analysis = report ? analysis_create(report, &options, error) : NULL;
    bool shown = analysis && (json ? render_json : render_text)(analysis, &view, stdout, error) &&
                 analysis_save(analysis, error);
    analysis_free(analysis);
    report_free(report);
    return shown;
}

static int run(struct argument_list operands)
{
    static struct snapshot snapshot;
    struct faultline_error error;
    char root[PATH_MAX], path[PATH_MAX], *end;
    long pid = strtol(operands.items[0], &end, 10);
    if (pid <= 0 || pid > INT_MAX || end[strspn(end, " \t\r\n")])
        return command_usage_error("'%s' is not a process id", operands.items[0]);
    if (!command_store_root(root, &error) ||
        !capture_process(&snapshot, (pid_t)pid, root, path, &error))
        return command_fail(&error);
    bool shown = show(&snapshot, path, &error);
    snapshot_end(&snapshot);
    return shown ? EXIT_OK : command_fail(&error);
}

static const struct command_option options[] = {
    {"json", 0, NULL, "print JSON", .flag = &json},
    {"symbols", 's', "PATH", "a file or folder of binaries or debug files; may be repeated",
     .list = &symbol_paths},
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_capture = {
    .name = "capture",
    .operands = "PID",
    .summary = "Store and show the stacks of a running process",
    .description = "The process is stopped with ptrace while its registers and stacks are copied,\n"
                   "and then goes on. It may be in a container.\n",
    .examples = "faultline capture 4242\n"
                "faultline capture --json \"$(pidof server)\"\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
