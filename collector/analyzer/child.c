#include "collector/analyzer/child.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "render/export.h"
#include "store/load.h"

#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ANALYSIS_NICENESS = 10, NAME_LIMIT = 256 };

static bool lower_limit(__rlimit_resource_t resource, uint64_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, most);
    return setrlimit(resource, &limit) == 0;
}

/* RLIMIT_DATA leaves out read-only mappings: a large debug file costs only what is made of it. */
bool analyze_confine(uint64_t memory, struct faultline_error *error)
{
    setpriority(PRIO_PROCESS, 0, ANALYSIS_NICENESS); /* refused if it is nicer already */
    signal(SIGALRM, SIG_DFL);
    return (lower_limit(RLIMIT_DATA, memory) && lower_limit(RLIMIT_CORE, 0) &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           error_from_errno(error, "cannot limit the symbolizer");
}

static json_t *printable_string(const char *raw)
{
    char buffer[NAME_LIMIT * TEXT_PRINTABLE_GROWTH + 1];
    struct text text = TEXT_IN(buffer);
    text_append_printable(&text, raw, strnlen(raw, NAME_LIMIT));
    return json_string(buffer);
}

static bool write_summary(const struct analysis *analysis, struct faultline_error *error)
{
    const struct report *report = analysis->report;
    json_t *summary = json_pack(
        "{s:o, s:o, s:I, s:s, s:o}", "product", printable_string(report->product), "version",
        printable_string(report->version), "time", (json_int_t)(report->time / SECOND), "signature",
        analysis->signature, "title", printable_string(analysis->title));
    bool written = summary && json_dumpf(summary, stdout, JSON_COMPACT) == 0 && putchar('\n') > 0;
    json_decref(summary);
    return written || error_from_errno(error, "cannot write the summary");
}

static bool write_bundle(const struct analysis *analysis, struct faultline_error *error)
{
    struct file_view dump = {0};
    bool written = file_map(analysis->options.dump_path, &dump, error) &&
                   export_write_bundle(analysis, dump, STDOUT_FILENO, error);
    file_unmap(&dump);
    return written;
}

static bool write_analysis(const struct analysis *analysis, const char *format,
                           struct faultline_error *error)
{
    if (strcmp(format, "summary") == 0)
        return write_summary(analysis, error);
    if (strcmp(format, "report.json") == 0)
        return export_write(analysis, EXPORT_JSON, stdout, error);
    if (strcmp(format, "report.txt") == 0)
        return export_write(analysis, EXPORT_TEXT, stdout, error);
    if (strcmp(format, "report.zip") == 0)
        return write_bundle(analysis, error);
    return error_set(error, FAULTLINE_ERROR_ARGUMENT, "there is no format \"%s\"", format);
}

static bool write_symbolized(struct report *report, const char *format,
                             const struct analysis_options *options, struct faultline_error *error)
{
    struct analysis *analysis = analysis_create(report, options, error);
    bool written = analysis && write_analysis(analysis, format, error);
    analysis_free(analysis);
    return written;
}

static bool write_attachment(const struct report *report, const char *number,
                             struct faultline_error *error)
{
    uint64_t index;
    if (!text_parse_number(&number, number + strlen(number), 10, &index) || *number ||
        index >= report->attachment_count)
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "the report has no such attachment");
    const struct report_attachment *attachment = &report->attachments[index];
    return file_write_all(STDOUT_FILENO, attachment->bytes, attachment->size) ||
           error_from_errno(error, "cannot write the attachment");
}

bool analyze_report(const char *path, const char *format, struct analysis_options options,
                    unsigned seconds, struct faultline_error *error)
{
    static const char attachment[] = "attachments/";
    alarm(seconds);
    options.dump_path = path;
    options.untrusted = true;
    options.crashed_thread_first = strcmp(format, "summary") == 0;
    struct report *report = store_load_report(path, error);
    bool written = report && (strncmp(format, attachment, strlen(attachment)) == 0
                                  ? write_attachment(report, format + strlen(attachment), error)
                                  : write_symbolized(report, format, &options, error));
    report_free(report);
    return written && (fflush(stdout) == 0 || error_from_errno(error, "cannot write the result"));
}
