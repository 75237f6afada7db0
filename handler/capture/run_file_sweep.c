/* What becomes of the run file of a process that has ended. */
#include "handler/capture/run_file_sweep.h"

#include "base/file.h"
#include "handler/capture/dump.h"
#include "handler/capture/own_process.h"
#include "handler/context/journal.h"
#include "report/summary.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A crash that was committed from inside a jail gets the name and the accounting that it lacks. */
static void adopt_crash(const struct settings *settings, struct report *report,
                        const struct report_summary *summary, const char *run_path, uint64_t size)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%.*s%s", (int)store_id_length(run_path), run_path,
               STORE_DUMP_SUFFIX);
    memcpy(report->id, summary->id, sizeof summary->id);
    report->kind = summary->kind;
    if (rename(run_path, path) == 0)
        quota_add(STORE_FOLDER_BY_PATH(settings->folder), settings->quota, report, size);
}

static bool record_missing_shutdown(const struct settings *settings, struct report *report,
                                    struct journal *journal, size_t lane_count)
{
    const struct journal_owner *owner = &journal->owner;
    char version[sizeof owner->version + 1];
    text_print(version, sizeof version, "%.*s", (int)sizeof owner->version, owner->version);
    journal_read(journal, lane_count, owner->boot_time, report);
    report->version = version;
    report->pid = owner->pid;
    report->reason = "ended without shutdown";
    /* Its last sign of life. */
    report->time = report->breadcrumb_count > 0
                       ? report->breadcrumbs[report->breadcrumb_count - 1].time
                       : owner->start_time;
    struct dump dump;
    dump_begin(&dump, settings, report);
    dump_commit(&dump, false);
    dump_complete(&dump);
    dump_enforce_quota(&dump);
    dump_end(&dump);
    return dump.path != NULL;
}

static void sweep_dead_file(const struct settings *settings, int fd, const char *path)
{
    struct arena arena = {.supplier = &arena_pages};
    struct report report;
    struct report_summary summary;
    struct file_view file;
    if (!file_map_descriptor(fd, path, &file, NULL))
        return;
    own_process_begin_report(&report, settings, &arena, REPORT_NO_SHUTDOWN);
    size_t lane_count = journal_lanes_in_file(file.size);
    bool is_journal =
        lane_count > 0 && memcmp(file.bytes, JOURNAL_SIGNATURE, sizeof JOURNAL_SIGNATURE) == 0;
    if (report_summary_read(fd, &summary))
        adopt_crash(settings, &report, &summary, path, file.size);
    else if (!is_journal ||
             record_missing_shutdown(settings, &report, (struct journal *)(uintptr_t)file.bytes,
                                     lane_count))
        unlink(path);
    file_unmap(&file);
    arena_release(&arena);
}

void run_file_sweep(const struct settings *settings)
{
    struct directory_reader reader = {
        .fd = open(settings->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (reader.fd < 0)
        return;
    for (const char *name; (name = directory_next(&reader, NULL)) != NULL;) {
        char path[PATH_MAX];
        if (!text_ends_with(name, STORE_RUN_SUFFIX) ||
            !text_print(path, sizeof path, "%s/%s", settings->folder, name))
            continue;
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
        /* Another process may have swept it between the listing and the lock. */
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && access(path, F_OK) == 0)
            sweep_dead_file(settings, fd, path);
        if (fd >= 0)
            close(fd);
    }
    close(reader.fd);
}
