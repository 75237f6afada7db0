#include "tracer/snapshot/save.h"

#include "report/minidump/shrink.h"
#include "report/minidump/write.h"
#include "store/quota.h"
#include "store/store.h"

#include <unistd.h>

static bool write_in(const struct store_folder *folder, struct quota quota, struct report *report,
                     const char *path, struct faultline_error *error)
{
    uint64_t wanted = minidump_process_size(report);
    uint64_t room = quota_room(folder, quota, report, wanted);
    if (room < wanted) /* half, so that later crashes find some too */
        minidump_shrink_process(report, room / 2);
    struct store_file file;
    if (!store_file_begin_in(&file, folder, error))
        return false;
    if (!minidump_write(report, file.fd, error)) {
        store_file_discard(&file);
        return false;
    }
    off_t size = lseek(file.fd, 0, SEEK_END);
    if (!store_file_commit(&file, path, 0, error))
        return false;
    quota_add(folder, quota, report, (uint64_t)size);
    return true;
}

bool save_report(const struct snapshot *snapshot, const char *root, char path[PATH_MAX],
                 struct faultline_error *error)
{
    const struct beacon_settings *settings = &snapshot->settings;
    struct report *report = snapshot->report;
    struct quota quota = {settings->max_reports ? settings->max_reports : QUOTA_DEFAULT_REPORTS,
                          settings->max_bytes ? settings->max_bytes : QUOTA_DEFAULT_BYTES};
    char program[STORE_PROGRAM_SIZE], folder_path[PATH_MAX];
    store_program_name(program, report->product,
                       settings->product ? NULL : snapshot->layout.executable);
    text_print(folder_path, sizeof folder_path, "%s/%s", root,
               settings->program ? settings->program : program);
    if (!text_print(path, PATH_MAX, "%s/%s%s", folder_path, report->id, STORE_DUMP_SUFFIX))
        return error_set(error, FAULTLINE_ERROR_LIMIT, "the path %s is too long", root);
    struct store_folder folder;
    bool saved = store_folder_open(&folder, root, folder_path, true, error) &&
                 write_in(&folder, quota, report, path, error);
    store_folder_close(&folder);
    return saved;
}
