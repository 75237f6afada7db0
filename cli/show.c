#include "cli/commands.h"

#include "analysis/analysis.h"
#include "analysis/grouping/rules.h"
#include "base/printable.h"
#include "base/text.h"
#include "collector/paths.h"
#include "render/printer.h"
#include "render/render.h"
#include "report/bundle/bundle.h"
#include "store/load.h"
#include "store/path.h"
#include "store/quota.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

static bool json;
static struct view_options view = {.source = true, .context = true};
static struct argument_list symbol_paths;
static const char *sysroot, *attachment_name;

static bool write_attachment(const struct report *report, struct faultline_error *error)
{
    if (isatty(STDOUT_FILENO))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "an attachment can hold any bytes: redirect it to a file or a pipe");
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *attachment = &report->attachments[i];
        if (strcmp(attachment->name, attachment_name) == 0 ||
            strcmp(printable_copy(report->arena, attachment->name), attachment_name) == 0)
            return file_write_all(STDOUT_FILENO, attachment->bytes, attachment->size) ||
                   error_from_errno(error, "cannot write the attachment");
    }
    return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "the report has no attachment named %s",
                     attachment_name);
}

static bool write_analysis(struct report *report, const struct analysis_options *options,
                           bool is_stored, struct faultline_error *error)
{
    struct analysis *analysis = analysis_create(report, options, error);
    if (!analysis)
        return false;
    bool written = (json ? render_json : render_text)(analysis, &view, stdout, error);
    /* Write no companion outside the store, nor one that regroups a report behind its collector. */
    if (!is_stored || path_is_received(options->dump_path))
        analysis->options.dump_path = NULL;
    analysis_save(analysis, NULL); /* a store that cannot be written can still be read */
    analysis_free(analysis);
    return written;
}

static bool show_report(struct report *report, struct analysis_options options, bool is_stored,
                        struct faultline_error *error)
{
    options.symbol_paths = symbol_paths.items;
    options.sysroot = sysroot;
    options.debuginfod = true;
    bool shown = report && (attachment_name ? write_attachment(report, error)
                                            : write_analysis(report, &options, is_stored, error));
    report_free(report);
    return shown;
}

static bool show_bundle(struct file_view zip, const char *path, struct faultline_error *error)
{
    struct bundle bundle;
    bool shown = bundle_open(&bundle, zip, path, error);
    if (shown) {
        struct analysis_options options = {.resolved = bundle.resolved.bytes,
                                           .resolved_size = bundle.resolved.size};
        shown = show_report(report_load_bytes(bundle.dump.bytes, bundle.dump.size, path, error),
                            options, false, error);
    }
    bundle_close(&bundle);
    return shown;
}

/* `store` is NULL for a file outside it. */
static bool show_file(const char *path, const char *store, struct faultline_error *error)
{
    bool is_stored = store != NULL;
    struct file_view file;
    char folder[PATH_MAX];
    if (!file_map(path, &file, error))
        return false;
    if (is_stored && text_print(folder, sizeof folder, "%s", path))
        view.dropped = quota_dropped(dirname(folder));
    struct analysis_options options = {.dump_path = path, .store = store};
    bool shown = bundle_recognize(file.bytes, file.size)
                     ? show_bundle(file, path, error)
                     : show_report(store_load_report(path, error), options, is_stored, error);
    file_unmap(&file);
    return shown;
}

/* The report is shown all the same, grouped by the rules that are good. */
static void warn_of_bad_rules(const char *store)
{
    struct arena arena = {.supplier = &arena_heap};
    struct faultline_error error;
    if (!grouping_rules_load(&(struct grouping_rules){0}, &arena, store, &error))
        command_fail(&error);
    arena_release(&arena);
}

static int run(struct argument_list operands)
{
    struct faultline_error error;
    char path[PATH_MAX], root[PATH_MAX];
    view.colour = printer_should_colour(STDOUT_FILENO);
    if (!command_find_report(path, operands.count ? operands.items[0] : "latest", &error))
        return command_fail(&error);
    const char *store =
        command_store_root(root, NULL) && store_holds_path(root, path) ? root : NULL;
    warn_of_bad_rules(store);
    return show_file(path, store, &error) ? EXIT_OK : command_fail(&error);
}

static const struct command_option options[] = {
    {"threads", 't', NULL, "show every thread, with identical stacks grouped",
     .flag = &view.threads},
    {"full", 'f', NULL, "add variables, registers, instructions, modules and the memory map",
     .flag = &view.full},
    {"json", 0, NULL, "print JSON", .flag = &json},
    {"symbols", 's', "PATH", "a file or folder of binaries or debug files; may be repeated",
     .list = &symbol_paths},
    {"sysroot", 0, "DIR", "a copy of the crashed machine's files", .string = &sysroot},
    {"attachment", 0, "NAME", "write that attachment to standard output instead",
     .string = &attachment_name},
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_show = {
    .name = "show",
    .operands = "[REPORT]",
    .summary = "Explain a report: its cause, stack and context",
    .description =
        "REPORT is an id, the start of one, `latest` (the default), or a minidump, core\n"
        "or zip file.\n",
    .examples = "faultline show latest --threads\n"
                "faultline show --full --symbols build/ crash.dmp\n"
                "faultline show 3f9c21aa --attachment app.log > app.log\n",
    .options = options,
    .max_operands = 1,
    .run = run,
};
