#include "uploader/outgoing.h"

#include "render/export.h"
#include "report/bundle/names.h"
#include "report/condense.h"
#include "report/detach.h"
#include "report/form.h"
#include "report/minidump/write.h"
#include "store/load.h"
#include "store/path.h"
#include "store/scratch.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static bool map_files(struct outgoing_report *outgoing, struct faultline_error *error)
{
    const char *path = outgoing->options.path;
    char companion[PATH_MAX];
    if (!file_map(path, &outgoing->source, error))
        return false;
    if (!bundle_recognize(outgoing->source.bytes, outgoing->source.size)) {
        if (store_companion_path(companion, path, COMPANION_RESOLVED))
            file_map(companion, &outgoing->resolved, NULL);
        return true;
    }
    struct bundle bundle;
    bool opened = bundle_open(&bundle, outgoing->source, path, error);
    file_unmap(&outgoing->source);
    outgoing->source = bundle.dump;
    outgoing->resolved = bundle.resolved;
    return opened;
}

static bool load(struct outgoing_report *outgoing, struct faultline_error *error)
{
    outgoing->report = report_load_bytes(outgoing->source.bytes, outgoing->source.size,
                                         outgoing->options.path, error);
    return outgoing->report && (!outgoing->report->arena->exhausted || error_out_of_memory(error));
}

static void unload(struct outgoing_report *outgoing)
{
    report_free(outgoing->report);
    outgoing->report = NULL;
    file_unmap(&outgoing->source);
}

static struct analysis *analyse(const struct outgoing_report *outgoing,
                                struct faultline_error *error)
{
    struct analysis_options options = {
        .resolved = outgoing->resolved.bytes,
        .resolved_size = outgoing->resolved.size,
        .symbol_paths = outgoing->options.symbol_paths,
        .frames_only = outgoing->reduced,
    };
    return analysis_create(outgoing->report, &options, error);
}

/* Replaces outgoing->resolved, and walks the stacks that need it. */
static bool resolve(struct outgoing_report *outgoing, struct faultline_error *error)
{
    struct file_view resolved = {0};
    struct analysis *analysis = analyse(outgoing, error);
    bool rendered = analysis && export_to_memory(analysis, EXPORT_RESOLVED, &resolved, error);
    analysis_free(analysis);
    file_unmap(&outgoing->resolved);
    outgoing->resolved = resolved;
    return rendered;
}

static bool write_dump(const struct outgoing_report *outgoing, const struct report *report,
                       struct file_view *dump, struct faultline_error *error)
{
    if (report->arena->exhausted)
        return error_out_of_memory(error);
    int fd = scratch_open(outgoing->options.scratch_beside, outgoing->source.size, error);
    if (fd < 0)
        return false;
    bool written = minidump_write(report, fd, error) &&
                   file_map_descriptor(fd, outgoing->options.path, dump, error);
    close(fd);
    return written;
}

/* Reads the report back from a new dump, so that it holds nothing that the dump has lost. */
static bool rewrite(struct outgoing_report *outgoing, struct faultline_error *error)
{
    struct file_view rewritten = {0};
    if (!write_dump(outgoing, outgoing->report, &rewritten, error))
        return false;
    unload(outgoing);
    outgoing->source = rewritten;
    return load(outgoing, error);
}

/* The stacks and the cause are worked out while the memory is still there. What comes of that is
 * written anew from the reduced report, so that it holds no more than the report does. */
static bool reduce(struct outgoing_report *outgoing, bool frames_only,
                   struct faultline_error *error)
{
    if (!resolve(outgoing, error))
        return false;
    if (frames_only)
        reduce_to_frames(outgoing->report);
    reduce_size(outgoing->report, outgoing->options.shrink);
    outgoing->reduced = true;
    return rewrite(outgoing, error) && resolve(outgoing, error);
}

/* A core holds the whole heap and the environment, and no date. */
static bool condense_core(struct outgoing_report *outgoing, struct faultline_error *error)
{
    outgoing->report->time = outgoing->source.modified;
    return resolve(outgoing, error) &&
           (report_condense(outgoing->report, (struct condense_options){0}) ||
            error_out_of_memory(error));
}

static bool adapt(struct outgoing_report *outgoing, struct faultline_error *error)
{
    const struct outgoing_options *options = &outgoing->options;
    struct report *report = outgoing->report;
    bool is_core = memcmp(outgoing->source.bytes, ELFMAG, SELFMAG) == 0;
    bool frames_only = options->frames_only || report->privacy == PRIVACY_FRAMES_ONLY;
    bool gains_consent = options->consent_given && (report->consent == CONSENT_PENDING ||
                                                    report->consent == CONSENT_WITHDRAWN);
    if (is_core && !condense_core(outgoing, error))
        return false;
    if (gains_consent)
        report->consent = CONSENT_GIVEN;
    if (frames_only || options->shrink != SHRINK_NOTHING)
        return reduce(outgoing, frames_only, error);
    if ((is_core || gains_consent) && !rewrite(outgoing, error))
        return false;
    return !options->resolve || outgoing->resolved.size > 0 || resolve(outgoing, error);
}

static bool choose_dump(struct outgoing_report *outgoing, struct faultline_error *error)
{
    const struct report *report = outgoing->report;
    if (!report_should_detach(report) ||
        named_attachment_count(report) < report->attachment_count) {
        outgoing->dump = outgoing->source;
        return true;
    }
    struct report detached = report_detach(report);
    return write_dump(outgoing, &detached, &outgoing->dump, error);
}

bool outgoing_open(struct outgoing_report *outgoing, const struct outgoing_options *options,
                   struct faultline_error *error)
{
    *outgoing = (struct outgoing_report){.options = *options};
    if (!map_files(outgoing, error) || !load(outgoing, error))
        return false;
    store_merge_form(outgoing->report, options->path);
    if (outgoing->report->arena->exhausted)
        return error_out_of_memory(error);
    return adapt(outgoing, error) && choose_dump(outgoing, error);
}

void outgoing_close(struct outgoing_report *outgoing)
{
    if (outgoing->dump.bytes != outgoing->source.bytes)
        file_unmap(&outgoing->dump);
    unload(outgoing);
    file_unmap(&outgoing->resolved);
}

bool outgoing_write_bundle(const struct outgoing_report *outgoing, int fd,
                           struct faultline_error *error)
{
    struct analysis *analysis = analyse(outgoing, error);
    bool written = analysis && export_write_bundle(analysis, outgoing->dump, fd, error);
    analysis_free(analysis);
    return written;
}
