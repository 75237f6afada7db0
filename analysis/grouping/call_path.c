#include "analysis/grouping/call_path.h"

#include "analysis/grouping/shared_functions.h"
#include "analysis/recursion.h"
#include "analysis/runtime.h"

#include <string.h>

/* The stack as the evidence corrects it: functions that have left it, then the thread's. */
struct corrected_stack {
    struct analysis_thread missing;
    struct analysis_thread *thread;
    size_t start; /* the thread's frames before this are helpers or the runtime's */
};

static bool is_main(const struct analysis_frame *frame)
{
    const char *name = frame->short_name ? frame->short_name : "";
    const char *scope = strstr(name, "::"); /* Rust's is in the crate */
    return strcmp(scope ? scope + 2 : name, "main") == 0 &&
           (!scope || !strchr(frame->function, '('));
}

static struct analysis_thread resolve_evidence(struct resolver *resolver,
                                               const struct evidence *evidence)
{
    return shared_functions_find(resolver, evidence->addresses[0], evidence->addresses[1]);
}

/* Such a function aborts on its caller's behalf: for a condition, or for a size. */
static bool fails_for_caller(const struct analysis_frame *frame)
{
    return runtime_is_named_like_check(frame) || runtime_is_named_like_allocator(frame);
}

/* What was inlined between the branch and the fatal call cannot return, and so is a helper. `end`
 * follows the machine frame of that call. */
static void start_at_branch(struct corrected_stack *stack, struct resolver *resolver, size_t end)
{
    struct analysis_thread branch = resolve_evidence(resolver, &resolver->evidence);
    if (branch.frame_count == 0)
        return;
    if (branch.frame_count > 1 && resolver->evidence.kind != EVIDENCE_METHOD &&
        (resolver->evidence.kind == EVIDENCE_TEST || fails_for_caller(branch.frames))) {
        branch.frames++;
        branch.frame_count--;
    }
    stack->start += frames_find_function(stack->thread->frames + stack->start, end - stack->start,
                                         branch.frames);
    if (stack->start == end)
        stack->missing = branch;
}

static void apply_evidence(struct corrected_stack *stack, struct resolver *resolver)
{
    const struct evidence *evidence = &resolver->evidence;
    const struct analysis_frame *frames = stack->thread->frames;
    size_t host = 0;
    while (host < stack->thread->frame_count &&
           (frames[host].inlined || frames[host].machine->pc != evidence->frame))
        host++;
    if (evidence->kind == EVIDENCE_NONE || host == stack->thread->frame_count)
        return;
    for (stack->start = host; stack->start > 0 && frames[stack->start - 1].inlined;)
        stack->start--;
    if (evidence_is_branch(evidence))
        start_at_branch(stack, resolver, host + 1);
    else if (evidence->kind == EVIDENCE_TAIL_CALL)
        stack->missing = resolve_evidence(resolver, evidence);
    else if (evidence->kind == EVIDENCE_THROW) /* it may be inlined into more than one caller */
        stack->missing = shared_functions_first_own(resolve_evidence(resolver, evidence));
    for (size_t i = stack->start; evidence->kind == EVIDENCE_UNCONDITIONAL && i <= host; i++) {
        if (runtime_is_own_frame(&frames[i]))
            stack->start = i;
    }
}

/* main() calls everything, so blaming it would tell no two bugs apart. What it called takes the
 * blame, though it never returns, unless its name shows it to be a helper. */
static void spare_main(struct corrected_stack *stack)
{
    const struct analysis_frame *frames = stack->thread->frames;
    if (stack->missing.frame_count > 0 || stack->start == 0 || !is_main(&frames[stack->start]))
        return;
    const struct analysis_frame *callee = &frames[stack->start - 1];
    if (runtime_is_own_frame(callee) && !runtime_is_named_like_helper(callee))
        stack->start--;
}

/* For helpers that can return, and for reports whose code is not at hand. */
static void skip_named_helpers(struct corrected_stack *stack)
{
    const struct analysis_frame *frames = stack->thread->frames;
    if (stack->missing.frame_count > 0 || (!frames->is_machinery && stack->start == 0))
        return;
    bool was_asked = stack->start > 0; /* to abort, rather than caught by a library's own check */
    for (size_t i = stack->start; i + 1 < stack->thread->frame_count; i++) {
        if (!runtime_is_own_frame(&frames[i]))
            was_asked = runtime_is_fatal_call(&frames[i]);
        else if (runtime_is_named_like_helper(&frames[i]) ||
                 (was_asked && fails_for_caller(&frames[i])))
            stack->start = i + 1;
        else
            return;
    }
}

/* Returns false once the path is complete. */
static bool add_frame(struct call_path *path, const struct analysis_frame *frame,
                      const struct grouping_rules *rules)
{
    for (size_t i = 0; i < path->count; i++) {
        if (frame->short_name ? frames_have_same_name(frame, path->frames[i])
                              : frame->identity == path->frames[i]->identity)
            return true;
    }
    if (runtime_is_own_frame(frame) && !grouping_rules_skip(rules, frame))
        path->frames[path->count++] = frame;
    return path->count < CALL_PATH_LIMIT && !is_main(frame);
}

static struct call_path follow_stack(const struct corrected_stack *stack,
                                     const struct grouping_rules *rules)
{
    struct call_path path = {0};
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < stack->missing.frame_count; i++)
        goes_on = add_frame(&path, &stack->missing.frames[i], rules);
    size_t library = SIZE_MAX; /* the first frame in one */
    for (size_t i = stack->start; goes_on && i < stack->thread->frame_count; i++) {
        const struct analysis_frame *frame = &stack->thread->frames[i];
        if (runtime_is_in_base_library(frame)) {
            if (library == SIZE_MAX && runtime_is_own_frame(frame))
                library = i;
            continue;
        }
        /* Such a library is at fault only if the program did no more than start its event loop. */
        if (library != SIZE_MAX && path.count == 0 && is_main(frame))
            add_frame(&path, &stack->thread->frames[library], rules);
        goes_on = add_frame(&path, frame, rules);
    }
    return path;
}

/* The innermost function of the culprit's machine frame, if functions of the program's own were
 * passed over between the frame at `examined` and that; else NULL. */
static const struct analysis_frame *find_passing_frame(const struct corrected_stack *stack,
                                                       size_t examined,
                                                       const struct analysis_frame *culprit)
{
    const struct analysis_frame *frames = stack->thread->frames;
    bool has_passed = stack->missing.frame_count > 0;
    for (size_t i = examined; i < stack->thread->frame_count; i++) {
        if (frames[i].machine == culprit->machine)
            return has_passed && i > 0 && !frames[i - 1].inlined ? &frames[i] : NULL;
        has_passed |= runtime_is_own_frame(&frames[i]);
    }
    return NULL;
}

/* Names and rules pass over functions that the evidence did not. One that jumped to the last of
 * them comes before the path's first frame. */
static void add_tail_call(struct call_path *path, const struct analysis *analysis,
                          struct corrected_stack stack, size_t examined,
                          const struct evidence *stored, const struct grouping_rules *rules)
{
    const struct analysis_frame *frame = find_passing_frame(&stack, examined, path->frames[0]);
    struct evidence calls[2];
    size_t count = frame ? evidence_find_tail_calls(analysis, frame, stored, calls) : 0;
    for (size_t i = 0; i < count; i++) {
        struct analysis_thread *missing = &stack.missing;
        *missing = resolve_evidence(analysis->resolver, &calls[i]);
        while (
            stack.start > examined && missing->frame_count > 0 &&
            (runtime_is_named_like_helper(missing->frames) || fails_for_caller(missing->frames))) {
            missing->frames++;
            missing->frame_count--;
        }
        struct call_path longer = follow_stack(&stack, rules);
        if (longer.count > 0 && longer.frames[0] != path->frames[0]) {
            *path = longer;
            analysis->resolver->tail_call = calls[i];
            return;
        }
    }
}

/* A stack runs out in whichever function comes last. The first of the cycle by name depends neither
 * on that, nor on where the cycle was entered. */
static struct call_path follow_cycle(const struct analysis_thread *thread,
                                     const struct grouping_rules *rules)
{
    struct recursion_cycle cycle = recursion_find_cycle(thread);
    size_t first = 0;
    const char *first_name = NULL;
    for (size_t i = 0; i < cycle.count; i++) {
        const char *name = cycle.frames[i]->short_name;
        if (name && (!first_name || strcmp(name, first_name) < 0) &&
            runtime_is_own_frame(cycle.frames[i]) && !grouping_rules_skip(rules, cycle.frames[i])) {
            first = i;
            first_name = name;
        }
    }
    struct call_path path = {0};
    for (size_t i = 0; i < cycle.count; i++) {
        if (!add_frame(&path, cycle.frames[(first + cycle.count - i) % cycle.count], rules))
            break;
    }
    return path;
}

/* The first own frame, or else the first that is not machinery, or else none. */
static struct call_path choose_any_frame(const struct analysis_thread *thread)
{
    const struct analysis_frame *chosen = thread->frames;
    for (size_t i = 0; i < thread->frame_count && !runtime_is_own_frame(chosen); i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        if (runtime_is_own_frame(frame) || (chosen->is_machinery && !frame->is_machinery))
            chosen = frame;
    }
    return chosen->is_machinery ? (struct call_path){0} : (struct call_path){{chosen}, 1};
}

/* The code at fault asked for a block, and is not a wrapper such as xmalloc(). */
static struct call_path follow_allocation(const struct analysis *analysis,
                                          const struct grouping_rules *rules)
{
    if (report_blamed_role(analysis->report) != RELATED_ALLOCATED)
        return (struct call_path){0};
    struct corrected_stack stack = {.thread = analysis->related[RELATED_ALLOCATED]};
    for (; stack.start + 1 < stack.thread->frame_count; stack.start++) {
        const struct analysis_frame *frame = &stack.thread->frames[stack.start];
        if (runtime_is_own_frame(frame) && !runtime_is_named_like_allocator(frame))
            break;
    }
    return follow_stack(&stack, rules);
}

struct call_path call_path_find(struct analysis *analysis, const struct grouping_rules *rules)
{
    struct analysis_thread *thread = analysis->crashed_thread;
    /* It is stored only while it is used, as the names at its addresses are. */
    struct evidence tail_call = analysis->resolver->tail_call;
    analysis->resolver->tail_call = (struct evidence){0};
    struct call_path path = follow_allocation(analysis, rules);
    if (strcmp(analysis->diagnosis.kind, "stack-overflow") == 0)
        path = follow_cycle(thread, rules);
    if (path.count > 0 || thread->frame_count == 0)
        return path;
    struct corrected_stack stack = {.thread = thread};
    apply_evidence(&stack, analysis->resolver);
    spare_main(&stack);
    size_t examined = stack.start;
    if (analysis->resolver->evidence.kind != EVIDENCE_METHOD)
        skip_named_helpers(&stack);
    path = follow_stack(&stack, rules);
    if (path.count == 0)
        return choose_any_frame(thread);
    if (!runtime_is_in_base_library(path.frames[0]))
        add_tail_call(&path, analysis, stack, examined, &tail_call, rules);
    for (size_t i = 0; thread->frames->is_machinery && i < stack.start; i++)
        thread->frames[i].is_machinery = true;
    return path;
}
