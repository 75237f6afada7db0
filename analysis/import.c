#include "analysis/import.h"

#include "base/text.h"
#include "report/minidump/write.h"
#include "store/load.h"
#include "store/store.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

static bool store_report(const struct report *report, const char *path,
                         struct faultline_error *error)
{
    char directory[PATH_MAX];
    text_print(directory, sizeof directory, "%s", path);
    struct store_file file;
    if (!store_file_begin(&file, dirname(directory), error))
        return false;
    if (!minidump_write(report, file.fd, error)) {
        store_file_discard(&file);
        return false;
    }
    /* People delete a core as soon as it has been imported. */
    return store_file_commit(&file, path, STORE_DURABLE | STORE_KEEP_FIRST, error);
}

/* The copy is not damaged, so it records the original's damage as omissions. */
static void record_damage(struct report *report)
{
    for (size_t i = 0; i < report->damage.count; i++)
        report_note(report, &report->omissions, "%s", report->damage.items[i]);
}

static bool import_report(struct report *report, const struct import_options *options,
                          const char *path, struct faultline_error *error)
{
    struct analysis_options analysis_options = options->analysis;
    analysis_options.dump_path = path;
    struct analysis *analysis = analysis_create(report, &analysis_options, error);
    if (!analysis)
        return false;
    record_damage(report);
    bool stored = (report_condense(report, options->condense) || error_out_of_memory(error)) &&
                  store_report(report, path, error) && analysis_save(analysis, error);
    analysis_free(analysis);
    return stored;
}

bool import_file(const char *path, const struct import_options *options,
                 struct import_result *result, struct faultline_error *error)
{
    struct report *report = store_load_report(path, error);
    if (!report)
        return false;
    memcpy(result->id, report->id, sizeof result->id);
    bool imported = store_prepare_path(result->path, options->root, report, error);
    result->was_stored = imported && access(result->path, F_OK) == 0;
    if (imported && !result->was_stored)
        imported = import_report(report, options, result->path, error);
    report_free(report);
    return imported;
}
