#include "analysis/grouping/evidence.h"

#include "analysis/analysis.h"
#include "analysis/grouping/branch.h"
#include "analysis/grouping/check.h"
#include "analysis/grouping/replay.h"
#include "analysis/grouping/shared_functions.h"
#include "analysis/grouping/throw_site.h"
#include "analysis/runtime.h"
#include "analysis/walk/stored_process.h"
#include "base/macros.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

enum { HELPER_LIMIT = 16, LOGGER_DEPTH_LIMIT = 4 };

struct search {
    const struct analysis *analysis;
    const struct analysis_frame *first, *end; /* of the crashed thread */
    struct walk_target *target;  /* NULL until code is read, which most crashes do not need */
    struct stored_module module; /* the last that was asked for */
    struct flow_code code;
    bool lacks_code;
    struct evidence evidence;
};

static const struct flow_code *open_code(struct search *search, const struct analysis_frame *frame)
{
    const struct report *report = search->analysis->report;
    struct symbols *symbols = search->analysis->resolver->symbols;
    if (report->cpu && report->cpu->elf_machine == EM_ARM)
        return NULL; /* a flow knows neither Thumb nor conditional instructions */
    if (!search->target && report->cpu)
        search->target = stored_process_open(report, symbols);
    search->lacks_code |= !search->target;
    if (!frame->module || !search->target)
        return NULL;
    if (search->module.module != frame->module) {
        stored_module_close(&search->module);
        search->module = (struct stored_module){0};
        stored_module_open(&search->module, report, symbols, frame->module);
    }
    search->code = (struct flow_code){search->target, &search->module, report->arena};
    search->lacks_code |= !search->module.elf;
    return search->module.elf ? &search->code : NULL;
}

/* The innermost function of the next machine frame, or `end`. */
static const struct analysis_frame *find_caller(const struct analysis_frame *frame)
{
    while (frame->inlined)
        frame++;
    return frame + 1;
}

/* A fatal call that was merged inside a template may stand for own functions that were inlined
 * there, such as a comparator. */
static const struct analysis_frame *find_own(const struct search *search,
                                             const struct analysis_frame *frame)
{
    while (frame < search->end && !runtime_is_own_frame(frame) &&
           !(search->first->is_machinery && !frame->is_machinery && branch_is_merged_call(frame)))
        frame++;
    return frame;
}

static void conclude(struct search *search, enum evidence_kind kind,
                     const struct analysis_frame *frame, uint64_t first, uint64_t second)
{
    search->evidence = (struct evidence){kind, frame->machine->pc, {first, second}};
}

static bool find_named_call(struct search *search, const struct analysis_frame *frame,
                            struct effect *callee)
{
    const struct flow_code *code = NULL;
    return frame < search->end && !(frame->machine->flags & FRAME_EXACT_PC) &&
           (code = open_code(search, frame)) &&
           flow_find_named_call(code, frame->machine->pc, callee);
}

/* The function of its own module that a frame is calling, or 0. */
static uint64_t find_callee(struct search *search, const struct analysis_frame *frame)
{
    struct effect callee;
    return find_named_call(search, frame, &callee) && callee.kind == EFFECT_SET &&
                   !flow_is_in_plt(&search->code, (uint64_t)callee.offset)
               ? (uint64_t)callee.offset
               : 0;
}

/* GCC moves unlikely code to a symbol such as "parse.cold", which is not where a function begins.
 */
static uint64_t find_symbol_start(const struct stored_module *module, uint64_t address)
{
    uint64_t base = module->module->range.start;
    struct symbols_function function;
    if (!symbols_find_function(module->files, address - base, &function))
        return 0;
    const char *suffix = strstr(function.name, ".cold");
    char whole[PATH_MAX];
    if (suffix &&
        (!text_print(whole, sizeof whole, "%.*s", (int)(suffix - function.name), function.name) ||
         !symbols_find_function_named(module->files, whole, &function)))
        return 0;
    return base + function.offsets.start;
}

/* The caller's instruction is tried first: it needs no symbols, and shows a tail call too. */
static struct flow_summary follow_frame(struct search *search, const struct analysis_frame *frame)
{
    uint64_t site = frame_lookup_address(frame->machine);
    uint64_t entry = find_callee(search, find_caller(frame));
    const struct flow_code *code = open_code(search, frame);
    struct flow_summary flow = {0};
    if (code && entry != 0 && range_contains(frame->module->range, entry))
        flow = flow_follow(code, entry, site);
    if (code && !flow.reaches_site && (entry = find_symbol_start(code->module, site)) != 0)
        flow = flow_follow(code, entry, site);
    return flow;
}

/* The same as find_callee(), but also for a call through a pointer that the report still holds. */
static uint64_t trace_callee(struct search *search, const struct analysis_frame *frame)
{
    if (find_named_call(search, frame, &(struct effect){0}) ||
        frame->machine->flags & FRAME_EXACT_PC)
        return find_callee(search, frame);
    struct flow_summary flow = follow_frame(search, frame);
    if (!flow.reaches_site)
        return 0;
    struct replay_frame state =
        replay_find_frame(&search->code, search->analysis->report, frame->machine);
    uint64_t callee = replay_find_callee(&state, &flow.approach);
    return range_contains(frame->module->range, callee) && !flow_is_in_plt(&search->code, callee)
               ? callee
               : 0;
}

/* Where the library is in the same module, as a template or a static library is, the function that
 * `frame` called is missing if it is the program's own. */
static bool find_local_tail_call(struct search *search, const struct analysis_frame *frame,
                                 uint64_t entry)
{
    uint64_t site = frame_lookup_address(frame->machine);
    struct analysis_thread called = shared_functions_find(search->analysis->resolver, entry, site);
    if (called.frame_count != 1 || !called.frames->function || !runtime_is_own_frame(called.frames))
        return false;
    conclude(search, EVIDENCE_TAIL_CALL, frame, entry, site);
    return true;
}

/* `frame` is the first of the program's own outside a library call, or a call to nowhere. */
static bool find_tail_call(struct search *search, const struct analysis_frame *frame, bool is_fatal)
{
    const struct analysis_frame *inner = frame;
    while (inner > search->first && inner->machine == frame->machine)
        inner--;
    uint64_t entry = inner->machine != frame->machine ? trace_callee(search, frame) : 0;
    if (entry == 0 || (inner->is_data && entry == inner->machine->pc))
        return false;
    if (inner->module == frame->module && !inner->is_data)
        return !is_fatal && find_local_tail_call(search, frame, entry);
    struct flow_summary flow = flow_follow(&search->code, entry, 0);
    if (flow.tail_call_count == 0 || (is_fatal && !flow.returns && flow.tail_call_count == 1))
        return false;
    conclude(search, EVIDENCE_TAIL_CALL, frame,
             flow.tail_call_count > 2 ? entry : flow.tail_calls[0], flow.tail_calls[1]);
    return true;
}

/* A logger aborts only for some levels, but the function that gave it the fatal level may be about
 * to make the same last call. Returns such a caller of `frame`, or NULL. */
static const struct analysis_frame *find_fatal_wrapper(struct search *search,
                                                       const struct analysis_frame *frame)
{
    struct effect callee;
    const struct report_module *module = frame->module;
    if (!find_named_call(search, frame, &callee))
        return NULL;
    for (unsigned depth = 0; depth < LOGGER_DEPTH_LIMIT; depth++) {
        frame = find_caller(frame);
        if (frame == search->end || frame->module != module)
            break;
        if ((!frame->function || runtime_is_named_like_helper(frame)) &&
            flow_runs_into_call(&search->code, frame->machine->pc, &callee))
            return frame;
    }
    return NULL;
}

/* A function that was reached through a table of commands or a virtual call was not chosen as a way
 * to die, even if it always does. */
static bool was_called_to_fail(struct search *search, const struct analysis_frame *frame)
{
    const struct analysis_frame *caller = find_caller(frame), *own = find_own(search, caller);
    if (own == search->end)
        return false;
    if (own != caller) /* a signal handler is a helper, and any other callback is not */
        return caller->machine->flags & FRAME_TRAMPOLINE;
    return runtime_is_named_like_helper(caller - 1) ||
           find_named_call(search, caller, &(struct effect){0}) ||
           (open_code(search, caller) && flow_ends_at(&search->code, caller->machine->pc));
}

static void conclude_branch(struct search *search, const struct analysis_frame *frame,
                            struct flow_summary *flow)
{
    if (flow->reaches_site && flow->decision_count > 0)
        search->evidence =
            branch_find(search->analysis->resolver, open_code(search, frame), frame, flow);
}

/* A function that fails an assertion is no helper, but a merged call may have hidden it. */
static void examine_merged_assertion(struct search *search, const struct analysis_frame *frame)
{
    if (frame == search->first || !frame[-1].is_machinery || !branch_is_merged_call(frame) ||
        strcmp(search->analysis->diagnosis.kind, "failed-assertion") != 0)
        return;
    struct flow_summary flow = follow_frame(search, frame);
    if (flow.decision_count > 1)
        conclude_branch(search, frame, &flow);
}

/* A C++ name lists the parameters, which saves reading the DWARF of a large program. */
static bool may_take_condition(const char *function)
{
    return !text_ends_with(function, ")") || strstr(function, "(bool");
}

/* The condition of a program's own assertion function is its caller's, which may have jumped there.
 */
static void pass_over_check(struct search *search, const struct analysis_frame *frame,
                            const struct flow_summary *flow)
{
    struct resolver *resolver = search->analysis->resolver;
    const uint64_t *addresses = search->evidence.addresses;
    struct analysis_thread found = shared_functions_find(resolver, addresses[0], addresses[1]);
    if (found.frame_count == 0 || !found.frames->function)
        return;
    bool is_named = runtime_is_named_like_check(found.frames);
    if (!is_named && !may_take_condition(found.frames->function))
        return;
    enum check_verdict verdict =
        check_judge(open_code(search, frame), flow, addresses[0], found.frame_count - 1);
    if (is_named && verdict == CHECK_METHOD)
        search->evidence.kind = EVIDENCE_METHOD;
    if (verdict != CHECK_ASSERTION && (!is_named || verdict == CHECK_METHOD))
        return;
    if (found.frame_count > 1) {
        search->evidence.kind = EVIDENCE_TEST;
        return;
    }
    const struct analysis_frame *caller = find_own(search, find_caller(frame));
    if (caller == search->end)
        return;
    conclude(search, EVIDENCE_CALLER, caller, 0, 0);
    uint64_t entry = caller == find_caller(frame) ? trace_callee(search, caller) : 0;
    if (entry != 0 &&
        entry != find_symbol_start(&search->module, frame_lookup_address(frame->machine)))
        find_local_tail_call(search, caller, entry);
}

/* For a frame that has made a call which cannot return. Returns whether it is a helper, and may
 * move it out to the last helper. */
static bool examine_fatal_frame(struct search *search, const struct analysis_frame **frame)
{
    struct flow_summary flow = follow_frame(search, *frame);
    if (flow.reaches_site && !flow.returns) {
        conclude(search, EVIDENCE_UNCONDITIONAL, *frame, 0, 0);
        return was_called_to_fail(search, *frame);
    }
    const struct analysis_frame *wrapper = find_fatal_wrapper(search, *frame);
    if (wrapper && was_called_to_fail(search, wrapper)) {
        *frame = wrapper;
        return true;
    }
    conclude_branch(search, *frame, &flow);
    if (search->evidence.kind == EVIDENCE_BRANCH)
        pass_over_check(search, *frame, &flow);
    return false;
}

static bool is_trap(const struct diagnosis *diagnosis)
{
    return strcmp(diagnosis->kind, "trap") == 0 ||
           strcmp(diagnosis->kind, "illegal-instruction") == 0;
}

static void examine_stack(struct search *search)
{
    const struct analysis_frame *start = search->first;
    for (unsigned helpers = 0; helpers < HELPER_LIMIT; helpers++) {
        const struct analysis_frame *frame = find_own(search, start);
        if (frame == search->end)
            return;
        if (helpers > 0)
            conclude(search, EVIDENCE_CALLER, frame, 0, 0);
        bool is_fatal = frame != start ? runtime_is_fatal_call(frame - 1) &&
                                             (helpers > 0 || search->first->is_machinery)
                                       : helpers > 0 || is_trap(&search->analysis->diagnosis);
        if (frame != start && find_tail_call(search, frame, is_fatal))
            return;
        if (!is_fatal)
            examine_merged_assertion(search, frame);
        if (!is_fatal || !examine_fatal_frame(search, &frame))
            return;
        start = find_caller(frame);
    }
}

/* A rethrow, or noexcept in some compilers, ends the program after the thrower's frames are gone.
 */
static bool find_lost_throw(struct search *search)
{
    const struct analysis *analysis = search->analysis;
    const struct analysis_frame *frame = find_own(search, search->first);
    if (strcmp(analysis->diagnosis.kind, "uncaught-exception") != 0 || frame == search->end ||
        frames_find_machinery(analysis->crashed_thread, "__cxa_throw"))
        return false;
    if (analysis->options.frames_only) { /* which has lost the message */
        search->evidence = analysis->resolver->evidence;
        return search->evidence.kind != EVIDENCE_NONE;
    }
    const struct flow_code *code = open_code(search, frame);
    uint64_t addresses[2];
    if (!code || !throw_site_find(analysis->resolver, code, addresses))
        return false;
    conclude(search, EVIDENCE_THROW, frame, addresses[0], addresses[1]);
    return true;
}

bool evidence_gather(const struct analysis *analysis, struct evidence *evidence)
{
    const struct analysis_thread *thread = analysis->crashed_thread;
    struct search search = {analysis, thread->frames, thread->frames + thread->frame_count};
    if (!find_lost_throw(&search))
        examine_stack(&search);
    stored_module_close(&search.module);
    stored_process_close(search.target);
    *evidence = search.evidence;
    return !search.lacks_code;
}
