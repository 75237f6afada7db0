#include "analysis/grouping/signature.h"

#include "analysis/frames.h"
#include "analysis/grouping/stable_name.h"
#include "analysis/recursion.h"
#include "analysis/runtime.h"
#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum { SIGNATURE_FRAMES = 5 };

static uint64_t hash_string(uint64_t hash, const char *text)
{
    return text_hash(hash, text, strlen(text) + 1);
}

static uint64_t hash_frame(struct arena *arena, const struct analysis_frame *frame)
{
    char name[STABLE_NAME_SIZE];
    if (frame->function)
        return hash_string(TEXT_HASH_START, stable_name(frame->function, name));
    /* An address outside every module differs from run to run. */
    return hash_string(TEXT_HASH_START, frame->module ? frame_label(arena, frame) : "");
}

/* Each function counts once, so that the depth of a recursion does not. */
struct function_set {
    uint64_t hashes[RECURSION_CYCLE_LIMIT];
    size_t count;
};

static void add_function(struct function_set *set, uint64_t hash)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->hashes[i] == hash)
            return;
    }
    set->hashes[set->count++] = hash;
}

/* The runtime's frames are left out: their names vary with the machine, and with its symbols. */
static struct function_set innermost_functions(const struct analysis *analysis)
{
    const struct analysis_thread *thread = analysis->crashed_thread;
    struct arena *arena = analysis->report->arena;
    struct function_set set = {0};
    for (size_t i = 0; i < thread->frame_count && set.count < SIGNATURE_FRAMES; i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        if (frame == analysis->culprit || runtime_is_own_frame(frame))
            add_function(&set, hash_frame(arena, frame));
        if (frame->function && strcmp(frame->function, "main") == 0)
            break;
    }
    return set;
}

/* A stack runs out in whichever function comes last, so its cycle takes the blame. */
static uint64_t hash_stack(struct analysis *analysis)
{
    struct recursion_cycle cycle = {0};
    if (strcmp(analysis->diagnosis.kind, "stack-overflow") == 0)
        cycle = recursion_find_cycle(analysis->crashed_thread);
    uint64_t unordered = 0;
    for (size_t i = cycle.count; i-- > 0;) {
        if (runtime_is_own_frame(cycle.frames[i])) {
            analysis->culprit = cycle.frames[i];
            unordered += hash_frame(analysis->report->arena, cycle.frames[i]);
        }
    }
    if (unordered != 0)
        return unordered;
    struct function_set set = innermost_functions(analysis);
    return text_hash(TEXT_HASH_START, set.hashes, set.count * sizeof set.hashes[0]);
}

void signature_make(struct analysis *analysis)
{
    struct report *report = analysis->report;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    analysis->culprit =
        analysis->crashed_thread ? runtime_find_culprit(analysis->crashed_thread) : NULL;
    uint64_t stack = analysis->culprit ? hash_stack(analysis) : 0;

    uint64_t hash = text_hash(TEXT_HASH_START, &stack, sizeof stack);
    hash = hash_string(hash, report->product);
    hash = hash_string(hash, diagnosis->kind);
    hash = hash_string(hash, diagnosis->subject);
    text_print(analysis->signature, sizeof analysis->signature, "%016" PRIx64, hash);

    analysis->title = analysis->culprit
                          ? printable_format(report->arena, "%s in %s", diagnosis->kind,
                                             frame_label(report->arena, analysis->culprit))
                          : diagnosis->kind;
}
