#include "uploader/payload.h"

#include "render/export.h"
#include "report/condense.h"
#include "report/form.h"
#include "report/minidump/write.h"
#include "store/load.h"
#include "store/path.h"
#include "store/scratch.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static bool map_files(struct payload *payload, struct faultline_error *error)
{
    const char *path = payload->options.path;
    char companion[PATH_MAX];
    if (!file_map(path, &payload->dump, error))
        return false;
    if (!bundle_recognize(payload->dump.bytes, payload->dump.size)) {
        if (store_companion_path(companion, path, COMPANION_RESOLVED))
            file_map(companion, &payload->resolved, NULL);
        return true;
    }
    struct bundle bundle;
    bool opened = bundle_open(&bundle, payload->dump, path, error);
    file_unmap(&payload->dump);
    payload->dump = bundle.dump;
    payload->resolved = bundle.resolved;
    return opened;
}

static bool load(struct payload *payload, struct faultline_error *error)
{
    payload->report =
        report_load_bytes(payload->dump.bytes, payload->dump.size, payload->options.path, error);
    return payload->report && (!payload->report->arena->exhausted || error_out_of_memory(error));
}

static void unload(struct payload *payload)
{
    report_free(payload->report);
    payload->report = NULL;
    file_unmap(&payload->dump);
}

static struct analysis *analyse(const struct payload *payload, struct faultline_error *error)
{
    struct analysis_options options = {
        .resolved = payload->resolved.bytes,
        .resolved_size = payload->resolved.size,
        .symbol_paths = payload->options.symbol_paths,
        .frames_only = payload->reduced,
    };
    return analysis_create(payload->report, &options, error);
}

/* Replaces payload->resolved, and walks the stacks that need it. */
static bool resolve(struct payload *payload, struct faultline_error *error)
{
    struct file_view resolved = {0};
    struct analysis *analysis = analyse(payload, error);
    bool rendered = analysis && export_to_memory(analysis, EXPORT_RESOLVED, &resolved, error);
    analysis_free(analysis);
    file_unmap(&payload->resolved);
    payload->resolved = resolved;
    return rendered;
}

static bool rewrite(struct payload *payload, struct faultline_error *error)
{
    if (payload->report->arena->exhausted)
        return error_out_of_memory(error);
    int fd = scratch_open(payload->options.scratch_beside, payload->dump.size, error);
    if (fd < 0)
        return false;
    bool written = minidump_write(payload->report, fd, error);
    unload(payload);
    written = written && file_map_descriptor(fd, payload->options.path, &payload->dump, error);
    close(fd);
    return written && load(payload, error);
}

/* The stacks and the cause are worked out while the memory is still there. What comes of that is
 * written anew from the reduced report, so that it holds no more than the report does. */
static bool reduce(struct payload *payload, bool frames_only, struct faultline_error *error)
{
    if (!resolve(payload, error))
        return false;
    if (frames_only)
        reduce_to_frames(payload->report);
    reduce_size(payload->report, payload->options.shrink);
    payload->reduced = true;
    return rewrite(payload, error) && resolve(payload, error);
}

/* A core holds the whole heap and the environment, and no date. */
static bool condense_core(struct payload *payload, struct faultline_error *error)
{
    payload->report->time = payload->dump.modified;
    return resolve(payload, error) &&
           (report_condense(payload->report, (struct condense_options){0}) ||
            error_out_of_memory(error));
}

static bool adapt(struct payload *payload, struct faultline_error *error)
{
    const struct payload_options *options = &payload->options;
    struct report *report = payload->report;
    bool is_core = memcmp(payload->dump.bytes, ELFMAG, SELFMAG) == 0;
    bool frames_only = options->frames_only || report->privacy == PRIVACY_FRAMES_ONLY;
    bool gains_consent = options->consent_given && (report->consent == CONSENT_PENDING ||
                                                    report->consent == CONSENT_WITHDRAWN);
    if (is_core && !condense_core(payload, error))
        return false;
    if (gains_consent)
        report->consent = CONSENT_GIVEN;
    if (frames_only || options->shrink != SHRINK_NOTHING)
        return reduce(payload, frames_only, error);
    if ((is_core || gains_consent) && !rewrite(payload, error))
        return false;
    return !options->resolve || payload->resolved.size > 0 || resolve(payload, error);
}

bool payload_open(struct payload *payload, const struct payload_options *options,
                  struct faultline_error *error)
{
    *payload = (struct payload){.options = *options};
    if (!map_files(payload, error) || !load(payload, error))
        return false;
    store_merge_form(payload->report, options->path);
    return payload->report->arena->exhausted ? error_out_of_memory(error) : adapt(payload, error);
}

void payload_close(struct payload *payload)
{
    unload(payload);
    file_unmap(&payload->resolved);
}

bool payload_write_bundle(const struct payload *payload, int fd, struct faultline_error *error)
{
    struct analysis *analysis = analyse(payload, error);
    bool written = analysis && export_write_bundle(analysis, payload->dump, fd, error);
    analysis_free(analysis);
    return written;
}
