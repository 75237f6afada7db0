#include "uploader/parcel.h"

#include "report/condense.h"
#include "report/form.h"
#include "report/load.h"
#include "report/minidump_write.h"
#include "report/store_path.h"
#include "uploader/rendering.h"
#include "uploader/scratch.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static bool map_files(struct parcel *parcel, struct faultline_error *error)
{
    const char *path = parcel->options.path;
    char companion[PATH_MAX];
    if (!file_map(path, &parcel->dump, error))
        return false;
    if (!bundle_recognize(parcel->dump.bytes, parcel->dump.size)) {
        if (store_companion_path(companion, path, COMPANION_RESOLVED))
            file_map(companion, &parcel->resolved, NULL);
        return true;
    }
    struct bundle bundle;
    bool opened = bundle_open(&bundle, parcel->dump, path, error);
    file_unmap(&parcel->dump);
    parcel->dump = bundle.dump;
    parcel->resolved = bundle.resolved;
    return opened;
}

static bool load(struct parcel *parcel, struct faultline_error *error)
{
    parcel->report =
        report_load_bytes(parcel->dump.bytes, parcel->dump.size, parcel->options.path, error);
    return parcel->report && (!parcel->report->arena->exhausted || error_out_of_memory(error));
}

static void unload(struct parcel *parcel)
{
    report_free(parcel->report);
    parcel->report = NULL;
    file_unmap(&parcel->dump);
}

static struct analysis *analyse(const struct parcel *parcel, struct faultline_error *error)
{
    struct analysis_options options = {
        .resolved = parcel->resolved.bytes,
        .resolved_size = parcel->resolved.size,
        .symbol_paths = parcel->options.symbol_paths,
        .frames_only = parcel->reduced,
    };
    return analysis_create(parcel->report, &options, error);
}

/* Replaces parcel->resolved, and walks the stacks that need it. */
static bool resolve(struct parcel *parcel, struct faultline_error *error)
{
    struct file_view resolved = {0};
    struct analysis *analysis = analyse(parcel, error);
    bool rendered = analysis && rendering_make(analysis, RENDERING_RESOLVED, &resolved, error);
    analysis_free(analysis);
    file_unmap(&parcel->resolved);
    parcel->resolved = resolved;
    return rendered;
}

static bool rewrite(struct parcel *parcel, struct faultline_error *error)
{
    if (parcel->report->arena->exhausted)
        return error_out_of_memory(error);
    int fd = scratch_open(parcel->options.scratch_beside, parcel->dump.size, error);
    if (fd < 0)
        return false;
    bool written = minidump_write(parcel->report, fd, error);
    unload(parcel);
    written = written && file_map_descriptor(fd, parcel->options.path, &parcel->dump, error);
    close(fd);
    return written && load(parcel, error);
}

/* The stacks and the cause are worked out while the memory is still there. What comes of that is
 * written anew from the reduced report, so that it holds no more than the report does. */
static bool reduce(struct parcel *parcel, bool frames_only, struct faultline_error *error)
{
    if (!resolve(parcel, error))
        return false;
    if (frames_only)
        reduce_to_frames(parcel->report);
    reduce_size(parcel->report, parcel->options.shrink);
    parcel->reduced = true;
    return rewrite(parcel, error) && resolve(parcel, error);
}

/* A core holds the whole heap and the environment, and no date. */
static bool condense_core(struct parcel *parcel, struct faultline_error *error)
{
    parcel->report->time = parcel->dump.modified;
    return resolve(parcel, error) &&
           (report_condense(parcel->report, (struct condense_options){0}) ||
            error_out_of_memory(error));
}

static bool adapt(struct parcel *parcel, struct faultline_error *error)
{
    const struct parcel_options *options = &parcel->options;
    struct report *report = parcel->report;
    bool is_core = memcmp(parcel->dump.bytes, ELFMAG, SELFMAG) == 0;
    bool frames_only = options->frames_only || report->privacy == PRIVACY_FRAMES_ONLY;
    bool gains_consent = options->consent_given && (report->consent == CONSENT_PENDING ||
                                                    report->consent == CONSENT_WITHDRAWN);
    if (is_core && !condense_core(parcel, error))
        return false;
    if (gains_consent)
        report->consent = CONSENT_GIVEN;
    if (frames_only || options->shrink != SHRINK_NOTHING)
        return reduce(parcel, frames_only, error);
    if ((is_core || gains_consent) && !rewrite(parcel, error))
        return false;
    return !options->resolve || parcel->resolved.size > 0 || resolve(parcel, error);
}

bool parcel_open(struct parcel *parcel, const struct parcel_options *options,
                 struct faultline_error *error)
{
    *parcel = (struct parcel){.options = *options};
    if (!map_files(parcel, error) || !load(parcel, error))
        return false;
    report_merge_form(parcel->report, options->path);
    return parcel->report->arena->exhausted ? error_out_of_memory(error) : adapt(parcel, error);
}

void parcel_close(struct parcel *parcel)
{
    unload(parcel);
    file_unmap(&parcel->resolved);
}

bool parcel_write_bundle(const struct parcel *parcel, int fd, struct faultline_error *error)
{
    struct analysis *analysis = analyse(parcel, error);
    bool written = analysis && rendering_write_bundle(analysis, parcel->dump, fd, error);
    analysis_free(analysis);
    return written;
}
