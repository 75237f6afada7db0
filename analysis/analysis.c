#include "analysis/analysis.h"

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/foreign.h"
#include "analysis/frames.h"
#include "analysis/grouping/signature.h"
#include "analysis/resolved.h"
#include "analysis/runtime.h"
#include "analysis/walk/offline_walk.h"
#include "base/file.h"
#include "base/printable.h"
#include "store/path.h"

#include <string.h>

static void read_resolved_frames(struct resolver *resolver)
{
    const struct analysis_options *options = resolver->options;
    char path[PATH_MAX];
    struct file_view file;
    if (options->resolved) {
        resolved_read(resolver, options->resolved, options->resolved_size);
        resolver->has_new_results = true; /* they are not beside the dump yet */
    } else if (options->dump_path &&
               store_companion_path(path, options->dump_path, COMPANION_RESOLVED) &&
               file_map(path, &file, NULL)) {
        resolver->has_companion = true;
        resolved_read(resolver, (const char *)file.bytes, file.size);
        file_unmap(&file);
    }
}

static bool walk_again(struct resolver *resolver, size_t first, size_t count)
{
    struct report *report = resolver->report, part = *report;
    const struct frame **before = ARENA_ARRAY(report->arena, const struct frame *, count);
    if (!before)
        return false;
    part.threads += first;
    part.thread_count = count;
    if (part.crashed_thread && (size_t)(part.crashed_thread - part.threads) >= count)
        part.crashed_thread = NULL;
    for (size_t i = 0; i < count; i++)
        before[i] = part.threads[i].stack.frames;
    if (!offline_walk_threads(&part, resolver->symbols))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (part.threads[i].stack.frames != before[i])
            resolver->has_new_results = resolver->walked_again[first + i] = true;
    }
    return true;
}

static bool resolve_threads(struct analysis *analysis, size_t first, size_t end)
{
    struct resolver *resolver = analysis->resolver;
    if (first == end)
        return true;
    if ((!analysis->options.frames_only && !walk_again(resolver, first, end - first)) ||
        !resolver_look_up(resolver, analysis->report->threads + first, end - first))
        return false;
    for (size_t i = first; i < end; i++) {
        if (!resolver_build_frames(resolver, &analysis->threads[i]))
            return false;
    }
    return true;
}

static bool resolve_related(struct analysis *analysis)
{
    struct report *report = analysis->report;
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++) {
        if (!report->related[role])
            continue;
        struct analysis_thread *related = ARENA_ARRAY(report->arena, struct analysis_thread, 1);
        if (!related || !resolver_look_up(analysis->resolver, report->related[role], 1))
            return false;
        related->thread = report->related[role];
        if (!resolver_build_frames(analysis->resolver, related))
            return false;
        analysis->related[role] = related;
    }
    return true;
}

static bool consists_of(const char *text, const char *characters)
{
    return text && text[0] && !text[strspn(text, characters)];
}

/* A report that was reduced to its frames has lost the evidence for its diagnosis, so it takes the
 * diagnosis from its resolved frames. */
static void explain(struct analysis *analysis)
{
    const struct resolver *resolver = analysis->resolver;
    bool uses_resolved_cause = analysis->options.frames_only &&
                               consists_of(resolver->resolved_cause, "abcdefghijklmnopqrstuvwxyz-");
    analysis->diagnosis =
        diagnose(analysis->report, analysis->crashed_thread, analysis->options.frames_only);
    if (uses_resolved_cause && strcmp(analysis->diagnosis.kind, resolver->resolved_cause) != 0)
        analysis->diagnosis =
            (struct diagnosis){resolver->resolved_cause,
                               printable_format(analysis->report->arena,
                                                "%s, as diagnosed on the machine that crashed",
                                                resolver->resolved_cause),
                               ""};
    signature_make(analysis);
}

static bool resolve_and_explain(struct analysis *analysis)
{
    struct report *report = analysis->report;
    size_t first = 0, end = report->thread_count;
    for (size_t i = 0; i < report->thread_count; i++) {
        analysis->threads[i].thread = &report->threads[i];
        if (&report->threads[i] != report->crashed_thread)
            continue;
        analysis->crashed_thread = &analysis->threads[i];
        if (analysis->options.crashed_thread_first) {
            first = i;
            end = i + 1;
        }
    }
    if (!resolve_threads(analysis, first, end) || !resolve_related(analysis))
        return false;
    if (analysis->crashed_thread)
        runtime_mark_machinery(report, analysis->crashed_thread);
    explain(analysis);
    return !report->arena->exhausted;
}

struct analysis *analysis_create(struct report *report, const struct analysis_options *options,
                                 struct faultline_error *error)
{
    struct analysis *analysis = ARENA_ARRAY(report->arena, struct analysis, 1);
    struct analysis_thread *threads =
        ARENA_ARRAY(report->arena, struct analysis_thread, report->thread_count + 1);
    if (!analysis || !threads) {
        error_out_of_memory(error);
        return NULL;
    }
    *analysis = (struct analysis){.report = report, .threads = threads, .options = *options};
    analysis->options.frames_only |=
        report->privacy == PRIVACY_FRAMES_ONLY && report->memory_count == 0;
    analysis->resolver = resolver_open(report, &analysis->options, error);
    if (!analysis->resolver)
        return NULL;
    read_resolved_frames(analysis->resolver);
    if (!analysis->options.frames_only)
        foreign_report_complete(report, analysis->resolver->symbols);
    if (resolve_and_explain(analysis))
        return analysis;
    analysis_free(analysis);
    error_out_of_memory(error);
    return NULL;
}

bool analysis_finish(struct analysis *analysis, struct faultline_error *error)
{
    const struct report *report = analysis->report;
    if (!analysis->options.crashed_thread_first || !analysis->crashed_thread)
        return true;
    analysis->options.crashed_thread_first = false;
    size_t crashed = (size_t)(analysis->crashed_thread - analysis->threads);
    bool done = resolve_threads(analysis, 0, crashed) &&
                resolve_threads(analysis, crashed + 1, report->thread_count);
    return (done && !report->arena->exhausted) || error_out_of_memory(error);
}

void analysis_free(struct analysis *analysis)
{
    if (analysis)
        resolver_close(analysis->resolver);
}
