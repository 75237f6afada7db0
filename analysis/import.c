#include "analysis/import.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/core/input.h"
#include "report/core/stream.h"
#include "report/minidump/write.h"
#include "store/load.h"
#include "store/store.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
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

struct analysis *import_analyze(struct report *report, const struct import_options *options,
                                struct faultline_error *error)
{
    if (options->time)
        report->time = options->time;
    if (options->signal && report->signal.number == 0) {
        report->signal.number = options->signal;
        report->kind = REPORT_CRASH;
        report->reason = "";
    }
    struct analysis *analysis = analysis_create(report, &options->analysis, error);
    if (!analysis)
        return NULL;
    /* The copy is not damaged, so it records the original's damage as omissions. */
    for (size_t i = 0; i < report->damage.count; i++)
        report_note(report, &report->omissions, "%s", report->damage.items[i]);
    if (report_condense(report, options->condense))
        return analysis;
    analysis_free(analysis);
    error_out_of_memory(error);
    return NULL;
}

static bool analyze_and_store(struct report *report, struct import_options options,
                              const char *path, struct faultline_error *error)
{
    options.analysis.dump_path = path;
    struct analysis *analysis = import_analyze(report, &options, error);
    bool stored = analysis && store_report(report, path, error) && analysis_save(analysis, error);
    analysis_free(analysis);
    return stored;
}

static struct report *load(const char *path, struct faultline_error *error)
{
    if (strcmp(path, "-") == 0)
        return core_stream_load(STDIN_FILENO, "standard input", NULL, error);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    uint8_t start[8];
    bool is_stream =
        fd >= 0 && fstat(fd, &status) == 0 &&
        (S_ISFIFO(status.st_mode) ||
         (S_ISREG(status.st_mode) && pread(fd, start, sizeof start, 0) == sizeof start &&
          core_input_is_compressed(start, sizeof start)));
    struct report *report =
        is_stream ? core_stream_load(fd, path, NULL, error) : store_load_report(path, error);
    if (report && is_stream && S_ISREG(status.st_mode))
        report->time = clock_nanoseconds(status.st_mtim);
    if (fd >= 0)
        close(fd);
    return report;
}

bool import_file(const char *path, const struct import_options *options,
                 struct import_result *result, struct faultline_error *error)
{
    struct report *report = load(path, error);
    if (!report)
        return false;
    memcpy(result->id, report->id, sizeof result->id);
    bool imported = store_prepare_path(result->path, options->root, report, error);
    result->was_stored = imported && access(result->path, F_OK) == 0;
    if (imported && !result->was_stored)
        imported = analyze_and_store(report, *options, result->path, error);
    report_free(report);
    return imported;
}
