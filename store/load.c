#include "store/load.h"

#include "base/file.h"
#include "report/form.h"
#include "store/path.h"

#include <unistd.h>

void store_merge_form(struct report *report, const char *dump_path)
{
    char path[PATH_MAX];
    if (!store_companion_path(path, dump_path, COMPANION_FORM) || access(path, F_OK) != 0)
        return;
    struct faultline_error error;
    struct file_view file;
    struct report *form = file_map(path, &file, &error)
                              ? report_load_bytes(file.bytes, file.size, path, &error)
                              : NULL;
    if (!form || !(report_merge_form(report, form) || error_out_of_memory(&error)))
        report_note(report, &report->damage, "The fields that came with it are missing: %s.",
                    error.message);
    report_free(form);
    file_unmap(&file);
}

struct report *store_load_report(const char *dump_path, struct faultline_error *error)
{
    struct report *report = report_load(dump_path, error);
    if (report)
        store_merge_form(report, dump_path);
    return report;
}
