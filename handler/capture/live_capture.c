#include "handler/capture/live_capture.h"

#include "handler/capture/descriptors.h"
#include "handler/capture/dump.h"
#include "handler/capture/own_process.h"
#include "handler/context/attachments.h"
#include "handler/context/code_names.h"
#include "handler/launch/upload.h"

#include <string.h>

enum { REASON_LIMIT = 1024 };

static void fill_and_store(struct report *report, struct dump *dump,
                           const struct thread_request *threads)
{
    const struct settings *settings = dump->settings;
    struct memory_probe probe = {.others_run = true};
    descriptors_count(report);
    threads_capture(report, threads);
    own_process_list_modules(report, &probe, settings);
    code_names_read(report);
    own_process_walk_stacks(report, &probe);
    process_select_memory(report, &probe, &settings->layout);
    own_process_select_referenced(report, &probe, settings);
    dump_commit(dump, false);
    threads_resume();

    own_process_read_context(report, &probe, settings);
    attachments_read(report, &probe);
    dump_complete(dump);
    dump_enforce_quota(dump);
    struct helper_job job = {settings, report, dump->fd, dump->path};
    helper_run_reporter(&job);
    upload_start(&job, dump->folder.path);
}

bool live_capture(const struct settings *settings, const struct live_request *request,
                  char id[REPORT_ID_SIZE], struct faultline_error *error)
{
    struct arena arena = {.supplier = &arena_pages};
    struct report report;
    struct dump dump;
    own_process_begin_report(&report, settings, &arena, request->kind);
    dump_begin(&dump, settings, &report);
    const char *reason =
        arena_copy(&arena, request->reason, strnlen(request->reason, REASON_LIMIT));
    report.reason = reason ? reason : "";
    fill_and_store(&report, &dump, &request->threads);
    dump_end(&dump);

    bool stored = dump.path != NULL;
    if (stored && id)
        memcpy(id, report.id, REPORT_ID_SIZE);
    if (!stored && dump.error.status == FAULTLINE_OK)
        error_out_of_memory(error);
    else if (!stored && error)
        *error = dump.error;
    arena_release(&arena);
    return stored;
}
