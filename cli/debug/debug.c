#include "cli/commands.h"
#include "cli/debug/lldb.h"
#include "report/bundle/bundle.h"
#include "store/load.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct argument_list symbol_paths;
static const char *sysroot, *lldb;

/* LLDB cannot read a bundle, so `path` becomes that of its minidump, in memory. */
static bool unpack_if_bundle(char path[PATH_MAX], struct faultline_error *error)
{
    struct file_view file;
    if (!file_map(path, &file, error))
        return false;
    bool ready = !bundle_recognize(file.bytes, file.size);
    if (!ready) {
        int fd = memfd_create("report", MFD_CLOEXEC);
        ready = fd < 0 ? error_from_errno(error, "cannot unpack %s", path)
                       : bundle_extract(file, path, BUNDLE_INFLATED_LIMIT, fd, -1, error);
        text_print(path, PATH_MAX, "/proc/self/fd/%d", fd);
    }
    file_unmap(&file);
    return ready;
}

/* Returns only if it fails. */
static bool start_lldb(const struct process *process, const char *path, struct argument_list extra,
                       struct faultline_error *error)
{
    struct report_strings own = {0};
    const char *program = lldb ? lldb : lldb_find(process->arena, error);
    if (!program || !lldb_add_arguments(&own, process, path, sysroot, error))
        return false;
    const char **argv = ARENA_ARRAY(process->arena, const char *, own.count + extra.count + 2);
    if (!argv)
        return error_out_of_memory(error);
    argv[0] = program;
    memcpy(argv + 1, own.items, own.count * sizeof *argv);
    memcpy(argv + 1 + own.count, extra.items, extra.count * sizeof *argv);
    execvp(program, (char *const *)argv);
    return error_from_errno(error, "cannot run %s", program);
}

static int run(struct argument_list operands)
{
    struct faultline_error error;
    char path[PATH_MAX];
    if (!command_find_report(path, operands.items[0], &error) || !unpack_if_bundle(path, &error))
        return command_fail(&error);
    struct report *report = store_load_report(path, &error);
    struct symbols_search search = {symbol_paths.items, symbol_paths.count, .sysroot = sysroot,
                                    .crash_time = report && !report->is_foreign ? report->time : 0,
                                    .trust_paths = true};
    struct symbols *symbols = report ? symbols_open(&search, &error) : NULL;
    if (symbols)
        start_lldb(&(struct process){report, symbols, report->arena}, path,
                   (struct argument_list){operands.items + 1, operands.count - 1}, &error);
    symbols_close(symbols);
    report_free(report);
    return command_fail(&error);
}

const struct command command_debug = {
    .name = "debug",
    .operands = "REPORT [-- LLDB-ARGUMENT...]",
    .summary = "Open a report in LLDB",
    .description = "REPORT is an id, the start of one, `latest`, or a minidump, core or zip file.\n"
                   "LLDB is given the files whose build ids match, and starts with the crashed\n"
                   "thread's stack. The exit status is LLDB's.\n",
    .examples = "faultline debug latest\n"
                "faultline debug --symbols build/symbols crash.zip\n"
                "faultline debug 3f9c21aa -- --batch -o 'frame variable'\n",
    .options =
        (const struct command_option[]){
            {"symbols", 's', "PATH", "a file or folder of binaries or debug files; may be repeated",
             .list = &symbol_paths},
            {"sysroot", 0, "DIR", "a copy of the crashed machine's files", .string = &sysroot},
            {"lldb", 0, "PROGRAM", "the debugger (default: lldb, or the newest lldb-N)",
             .string = &lldb},
            COMMAND_STORE_OPTION,
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
