#include "analysis/grouping/signature.h"

#include "analysis/grouping/call_path.h"
#include "analysis/resolver.h"
#include "analysis/runtime.h"
#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

/* One bug can show as any kind of its class, by the luck of a pointer's value or by the CPU. */
static const char *const cause_classes[][2] = {
    {"null-dereference", "bad pointer"},      {"unmapped-address", "bad pointer"},
    {"non-canonical-address", "bad pointer"}, {"bad-call", "bad pointer"},
    {"protected-memory", "bad pointer"},      {"write-to-read-only", "bad pointer"},
    {"misaligned-access", "bad pointer"},     {"double-free", "heap-corruption"},
    {"illegal-instruction", "trap"},
};

static uint64_t hash_string(uint64_t hash, const char *text)
{
    return text_hash(hash, text, strlen(text) + 1);
}

static uint64_t hash_cause(const struct analysis *analysis)
{
    const char *kind = analysis->diagnosis.kind, *subject = analysis->diagnosis.subject;
    /* GLib aborts by a breakpoint. That is diagnosed from its message, which older reports lack. */
    const struct analysis_thread *thread = analysis->crashed_thread;
    if (strcmp(kind, "trap") == 0 && thread && thread->frame_count > 0 &&
        thread->frames->is_machinery && runtime_is_in_base_library(thread->frames))
        kind = "abort";
    for (size_t i = 0; i < COUNT(cause_classes); i++) {
        if (strcmp(kind, cause_classes[i][0]) == 0)
            return hash_string(TEXT_HASH_START, cause_classes[i][1]);
    }
    /* Only the instruction shows a pointer to be non-canonical, and it may not be at hand. */
    if (strcmp(kind, "unknown") == 0 && analysis->report->signal.number == SIGSEGV)
        return hash_string(TEXT_HASH_START, "bad pointer");
    return hash_string(hash_string(TEXT_HASH_START, kind), subject);
}

/* A report that was reduced to its frames has lost its annotations and its message. */
static struct cause_key find_cause_key(const struct analysis *analysis)
{
    const char *fingerprint = report_fingerprint(analysis->report);
    if (fingerprint)
        return (struct cause_key){hash_string(TEXT_HASH_START, fingerprint), true};
    if (analysis->options.frames_only && analysis->resolver->cause_key.hash != 0)
        return analysis->resolver->cause_key;
    return (struct cause_key){hash_cause(analysis), false};
}

/* What was learnt from the code stays with the resolved frames, for when the binary is gone, or the
 * report has lost its registers, its memory and its message. */
static void update_evidence(const struct analysis *analysis)
{
    struct resolver *resolver = analysis->resolver;
    bool is_known = resolver->evidence.kind != EVIDENCE_NONE;
    struct evidence evidence;
    if (is_known && analysis->options.frames_only)
        return;
    if (evidence_gather(analysis, &evidence) || !is_known)
        resolver->evidence = evidence;
}

static void load_rules(const struct analysis *analysis, struct grouping_rules *rules)
{
    const char *store = analysis->options.store, *dump = analysis->options.dump_path;
    char path[PATH_MAX];
    if (!store && dump && text_print(path, sizeof path, "%.*s..", text_folder_length(dump), dump))
        store = path;
    /* A bad line must not cost a report. The commands that list a store complain of it. */
    grouping_rules_load(rules, analysis->report->arena, store, NULL);
}

/* An address outside every module differs from run to run. */
static const char *stable_label(struct arena *arena, const struct analysis_frame *frame)
{
    return frame->module || frame->is_jit || frame->function ? frame_short_label(arena, frame)
                                                             : "?";
}

static void describe_path(struct analysis *analysis, const struct call_path *path)
{
    struct arena *arena = analysis->report->arena;
    char buffer[CALL_PATH_TEXT_LIMIT];
    struct text text = TEXT_IN(buffer);
    uint64_t key = TEXT_HASH_START;
    for (size_t i = 0; i < path->count; i++) {
        const char *label = stable_label(arena, path->frames[i]);
        key = hash_string(key, label);
        text_append_string(&text, i > 0 ? " < " : "");
        text_append_printable(&text, label, strlen(label));
    }
    analysis->call_path = printable_copy(arena, buffer);
    text_print(analysis->call_path_key, SIGNATURE_SIZE, "%016" PRIx64, key);
}

static void set_title(struct analysis *analysis)
{
    struct arena *arena = analysis->report->arena;
    const char *fingerprint = report_fingerprint(analysis->report);
    analysis->fingerprint =
        fingerprint && !analysis->options.frames_only ? printable_copy(arena, fingerprint) : "";
    if (analysis->fingerprint[0])
        analysis->title = analysis->fingerprint;
    else if (analysis->culprit)
        analysis->title = printable_format(arena, "%s in %s", analysis->diagnosis.kind,
                                           frame_short_label(arena, analysis->culprit));
    else
        analysis->title = analysis->diagnosis.kind;
}

/* An exception is blamed as if nothing had caught it: the stack of its throw takes the place of the
 * crashed thread's, with the runtime's frame that it would then have had. */
static struct analysis_thread *stack_of_throw(struct arena *arena, struct analysis_thread *thrown)
{
    static const struct frame in_runtime = {.trust = TRUST_CFI};
    size_t count = thrown->frame_count + 1;
    struct analysis_thread *stack = ARENA_ARRAY(arena, struct analysis_thread, 1);
    struct analysis_frame *frames = ARENA_ARRAY(arena, struct analysis_frame, count + 1);
    if (!stack || !frames)
        return NULL;
    frames[0] = (struct analysis_frame){&in_runtime, .function = "__cxa_throw",
                                        .short_name = "__cxa_throw", .is_machinery = true};
    thrown->frames = memcpy(frames + 1, thrown->frames, thrown->frame_count * sizeof *frames);
    *stack = (struct analysis_thread){thrown->thread, frames, count};
    return stack;
}

void signature_make(struct analysis *analysis)
{
    struct arena *arena = analysis->report->arena;
    struct resolver *resolver = analysis->resolver;
    struct grouping_rules rules;
    load_rules(analysis, &rules);
    struct call_path path = {0};
    struct analysis blamed = *analysis;
    if (analysis->related[RELATED_THROWN])
        blamed.crashed_thread = stack_of_throw(arena, analysis->related[RELATED_THROWN]);
    if (blamed.crashed_thread) {
        update_evidence(&blamed);
        path = call_path_find(&blamed, &rules);
    }
    const struct analysis_frame *culprit = analysis->culprit = path.frames[0];
    describe_path(analysis, &path);
    analysis->rules_stamp = rules.stamp;
    set_title(analysis);

    resolver->cause_key = find_cause_key(analysis);
    uint64_t hash = hash_string(resolver->cause_key.hash, analysis->report->product);
    if (!resolver->cause_key.is_fingerprint)
        hash = hash_string(hash, culprit ? stable_label(arena, culprit) : "");
    text_print(analysis->signature, SIGNATURE_SIZE, "%016" PRIx64, hash);
}
