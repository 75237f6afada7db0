#include "collector/analyzer/child.h"

#include "analysis/resolver.h"
#include "base/macros.h"
#include "base/text.h"
#include "collector/analyzer/write_summary.h"
#include "collector/paths.h"
#include "render/export.h"
#include "store/load.h"
#include "symbolizer/debug_file.h"

#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ANALYSIS_NICENESS = 10 };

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

/* `faultline list` and `prune` take a report's group from its resolved frames, since they find
 * other symbols than the collector does. A local program's frames are only ever improved on. */
static bool is_worth_saving(const struct analysis *analysis)
{
    const struct resolver *resolver = analysis->resolver;
    bool is_regrouped = !resolver->resolved_signature ||
                        strcmp(resolver->resolved_signature, analysis->signature) != 0;
    if (path_is_received(analysis->options.dump_path))
        return is_regrouped || resolver->resolved_stamp != analysis->rules_stamp;
    return is_regrouped && resolver->has_companion && analysis->culprit &&
           analysis->culprit->function;
}

/* A report whose frames cannot be saved, as on a full disk, is still summarized. */
static bool save_and_summarize(struct analysis *analysis, struct faultline_error *error)
{
    if (is_worth_saving(analysis) && analysis_finish(analysis, NULL))
        analysis_save(analysis, NULL);
    return write_summary(analysis, stdout, error);
}

static bool write_bundle(const struct analysis *analysis, struct faultline_error *error)
{
    struct file_view dump = {0};
    bool written = file_map(analysis->options.dump_path, &dump, error) &&
                   export_write_bundle(analysis, dump, STDOUT_FILENO, error);
    file_unmap(&dump);
    return written;
}

static bool write_analysis(struct analysis *analysis, const char *format,
                           struct faultline_error *error)
{
    if (strcmp(format, "summary") == 0)
        return save_and_summarize(analysis, error);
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

static bool write_report(const char *path, const char *format, struct analysis_options options,
                         struct faultline_error *error)
{
    static const char attachment[] = "attachments/";
    options.dump_path = path;
    options.untrusted = true;
    options.crashed_thread_first = strcmp(format, "summary") == 0;
    struct report *report = store_load_report(path, error);
    bool written = report && (strncmp(format, attachment, strlen(attachment)) == 0
                                  ? write_attachment(report, format + strlen(attachment), error)
                                  : write_symbolized(report, format, &options, error));
    report_free(report);
    return written;
}

/* Takes the value. */
static bool write_json(json_t *value, struct faultline_error *error)
{
    bool written = value && json_dumpf(value, stdout, JSON_COMPACT) == 0;
    json_decref(value);
    return written || error_from_errno(error, "cannot write the result");
}

static bool write_identity(const char *path, struct faultline_error *error)
{
    struct debug_file_identity file;
    return debug_file_identify(path, &file, error) &&
           write_json(json_pack("{s:s, s:b, s:b, s:b, s:b}", "build_id", file.build_id.hex,
                                symbol_part_names[SYMBOL_CODE], file.has_code,
                                symbol_part_names[SYMBOL_NAMES], file.has_symtab || file.has_dwarf,
                                symbol_part_names[SYMBOL_DWARF], file.has_dwarf, "is_shared",
                                file.has_dwarf && !file.has_symtab && !file.has_code),
                      error);
}

static bool write_index(const char *path, const struct analysis_options *options,
                        struct faultline_error *error)
{
    char index_path[PATH_MAX];
    text_print(index_path, sizeof index_path, "%s" DEBUG_FILE_INDEX_SUFFIX, path);
    struct symbols_search search = {.build_id_folder = options->build_id_folder};
    bool indexed = debug_file_index(&search, path, index_path, error);
    return (indexed || error->status != FAULTLINE_ERROR_FORMAT) &&
           write_json(json_pack("{s:s?}", "problem", indexed ? NULL : error->message), error);
}

bool analyze_file(const char *path, const char *format, const struct analysis_options *options,
                  unsigned seconds, struct faultline_error *error)
{
    alarm(seconds);
    bool written = strcmp(format, "identify") == 0 ? write_identity(path, error)
                   : strcmp(format, "index") == 0  ? write_index(path, options, error)
                                                   : write_report(path, format, *options, error);
    return written && (fflush(stdout) == 0 || error_from_errno(error, "cannot write the result"));
}
