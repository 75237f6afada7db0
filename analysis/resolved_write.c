#include "analysis/resolved.h"

#include "analysis/headline.h"
#include "store/store.h"
#include "symbolizer/symbols.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_location(const struct location *location, FILE *out)
{
    size_t count = MIN(location->position_count, (size_t)RESOLVED_INLINE_LIMIT);
    const struct source_position *positions = location->positions;
    fprintf(out, "at\t%" PRIx64 "\t%zx", location->range.start, count);
    for (size_t i = location->position_count - count; i < location->position_count; i++)
        fprintf(out, "\t%s\t%s\t%x", positions[i].function ? positions[i].function : "",
                positions[i].file ? positions[i].file : "", positions[i].line);
    for (size_t i = location->position_count - count; i < location->position_count; i++)
        fprintf(out, "\t%s", positions[i].short_name ? positions[i].short_name : "");
    for (size_t i = location->position_count - count; i < location->position_count; i++)
        fprintf(out, "\t%x\t%x\t%x", positions[i].caveats.near_line, positions[i].caveats.is_folded,
                positions[i].caveats.is_unverified);
    fputc('\n', out);
}

static void write_stack(size_t index, const struct stack *stack, FILE *out)
{
    fprintf(out, "stack\t%zx\t%x\t%x\t%x\t%x", index, stack->stop_reason, stack->count,
            stack->omitted, stack->omitted_at);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        fprintf(out, "\t%" PRIx64 "\t%" PRIx64 "\t%x\t%x", frame->pc, frame->sp, frame->trust,
                frame->flags);
    }
    fputc('\n', out);
}

static void write_evidence(const struct evidence *evidence, FILE *out)
{
    fprintf(out, "\t%x\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64, evidence->kind, evidence->frame,
            evidence->addresses[0], evidence->addresses[1]);
}

static void write_grouping(const struct resolver *resolver, FILE *out)
{
    fprintf(out, "group\t%" PRIx64 "\t%x", resolver->cause_key.hash,
            resolver->cause_key.is_fingerprint);
    write_evidence(&resolver->evidence, out);
    if (resolver->tail_call.kind != EVIDENCE_NONE)
        write_evidence(&resolver->tail_call, out);
    fputc('\n', out);
}

bool analysis_write_resolved(const struct analysis *analysis, FILE *out,
                             struct faultline_error *error)
{
    const struct report *report = analysis->report;
    const struct resolver *resolver = analysis->resolver;
    struct headline headline = headline_from_analysis(report->arena, analysis);
    headline_write(&headline, out);
    write_grouping(resolver, out);
    for (size_t i = 0; i < report->module_count; i++) {
        if (resolver->modules[i].is_complete)
            fprintf(out, "settled\t%" PRIx64 "\n", report->modules[i].range.start);
    }
    for (size_t i = 0; i < resolver->location_count; i++) {
        if (resolver->locations[i].in_use)
            write_location(&resolver->locations[i], out);
    }
    for (size_t i = 0; i < report->thread_count; i++) {
        if (resolver->walked_again[i] && !analysis->options.frames_only)
            write_stack(i, &report->threads[i].stack, out);
    }
    fputs("end\n", out);
    if (report->arena->exhausted)
        return error_out_of_memory(error);
    return (fflush(out) == 0 && !ferror(out)) ||
           error_from_errno(error, "cannot write the resolved frames");
}

/* A report that was removed meanwhile must not leave a companion behind. */
static bool store_beside(const char *dump_path, const char *bytes, size_t size, unsigned flags,
                         struct faultline_error *error)
{
    if (access(dump_path, F_OK) != 0)
        return error_from_errno(error, "cannot save the resolved frames of %s", dump_path);
    if (!store_write_companion(dump_path, COMPANION_RESOLVED, bytes, size, flags, error))
        return false;
    char path[PATH_MAX];
    if (access(dump_path, F_OK) != 0 && store_companion_path(path, dump_path, COMPANION_RESOLVED))
        unlink(path);
    return true;
}

static bool save_resolved_frames(const struct analysis *analysis, struct faultline_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    if (!out)
        return error_out_of_memory(error);
    /* The reporter may be writing one just now. Its file wins, because only it can read a program
     * that has been deleted. */
    bool keeps_existing =
        !analysis->resolver->has_companion && analysis->options.descriptor_count == 0;
    bool saved = analysis_write_resolved(analysis, out, error) &&
                 store_beside(analysis->options.dump_path, bytes, size,
                              keeps_existing ? STORE_KEEP_FIRST : 0, error);
    fclose(out);
    free(bytes);
    return saved;
}

bool analysis_save(const struct analysis *analysis, struct faultline_error *error)
{
    const struct resolver *resolver = analysis->resolver;
    bool needed = analysis->options.dump_path &&
                  (!resolver->resolved_cause || resolver->has_new_results ||
                   resolver->resolved_stamp != analysis->rules_stamp ||
                   strcmp(resolver->resolved_signature, analysis->signature) != 0);
    bool saved = !needed || save_resolved_frames(analysis, error);
    if (!analysis->options.session)
        symbols_save_cache(resolver->symbols);
    return saved;
}
