#include "analysis/grouping/evidence.h"

#include "analysis/analysis.h"
#include "analysis/grouping/branch.h"
#include "analysis/grouping/check.h"
#include "analysis/grouping/replay.h"
#include "analysis/grouping/shared_functions.h"
#include "analysis/grouping/tail_call.h"
#include "analysis/grouping/throw_site.h"
#include "analysis/runtime.h"
#include "analysis/walk/stored_process.h"
#include "base/macros.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

enum { HELPER_LIMIT = 16, LOGGER_DEPTH_LIMIT = 4, LIBRARY_DEPTH_LIMIT = 16, CALLEE_LIMIT = 256 };

struct search {
    const struct analysis *analysis;
    const struct analysis_frame *first, *end; /* of the crashed thread */
    struct walk_target *target;  /* NULL until code is read, which most crashes do not need */
    struct stored_module module; /* the last that was asked for */
    struct flow_code code;
    bool lacks_code;
    bool confirms_branch; /* the stored evidence names the one branch that can have run */
    struct evidence evidence;
    uint64_t callee; /* with which a chain of tail calls began */
};

static const struct flow_code *open_module(struct search *search,
                                           const struct report_module *module)
{
    const struct report *report = search->analysis->report;
    struct symbols *symbols = search->analysis->resolver->symbols;
    if (report->cpu && report->cpu->elf_machine == EM_ARM)
        return NULL; /* a flow knows neither Thumb nor conditional instructions */
    if (!search->target && report->cpu)
        search->target = stored_process_open(report, symbols);
    search->lacks_code |= !search->target;
    if (!module || !search->target)
        return NULL;
    if (search->module.module != module) {
        stored_module_close(&search->module);
        search->module = (struct stored_module){0};
        stored_module_open(&search->module, report, symbols, module);
    }
    search->code = (struct flow_code){search->target, &search->module, report->arena};
    search->lacks_code |= !search->module.elf;
    return search->module.elf ? &search->code : NULL;
}

static const struct flow_code *open_code(struct search *search, const struct analysis_frame *frame)
{
    return open_module(search, frame->module);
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

static bool has_own_function(const struct search *search, uint64_t address)
{
    return shared_functions_first_own(shared_functions_at(search->analysis->resolver, address))
               .frame_count > 0;
}

/* The same as find_callee(), but also for a call through a pointer, which may have gone to any of
 * several functions. It leaves the frame's code open. Returns their number. */
static size_t trace_callees(struct search *search, const struct analysis_frame *frame,
                            uint64_t callees[CALLEE_LIMIT])
{
    if (frame->machine->flags & FRAME_EXACT_PC)
        return 0;
    callees[0] = find_callee(search, frame);
    if (find_named_call(search, frame, &(struct effect){0}) &&
        (callees[0] == 0 || !flow_runs_into_pointer_jump(&search->code, callees[0])))
        return callees[0] != 0;
    struct flow_summary flow = follow_frame(search, frame);
    if (!flow.reaches_site)
        return callees[0] != 0;
    struct replay_frame state =
        replay_find_frame(&search->code, search->analysis->report, frame->machine, flow.entry);
    size_t count =
        callees[0] != 0 ? 1 : replay_find_callees(&state, &flow.approach, callees, CALLEE_LIMIT);
    uint64_t next = count == 1 ? replay_find_forwarding(&state, &flow.approach, callees[0]) : 0;
    if (next != 0 && has_own_function(search, next))
        callees[0] = next;
    return count;
}

/* Looks for a function that has left the stack between `frame` and `inner`, which it called. */
static bool find_tail_call(struct search *search, const struct analysis_frame *frame,
                           const struct analysis_frame *inner, bool is_fatal)
{
    uint64_t callees[CALLEE_LIMIT];
    size_t count = trace_callees(search, frame, callees);
    const struct report_module *module =
        count > 0 ? report_find_module(search->analysis->report, callees[0]) : NULL;
    if (!module || (is_fatal && inner->module == module && !inner->is_data) ||
        (!runtime_is_own_frame(frame) && !has_own_function(search, callees[0])))
        return false;
    const struct flow_code *code = open_module(search, module);
    struct tail_call call;
    if (!code || !tail_call_find(search->analysis->resolver, code, callees, count, inner, &call) ||
        (is_fatal && call.is_unconditional))
        return false;
    conclude(search, EVIDENCE_TAIL_CALL, frame, call.addresses[0], call.addresses[1]);
    search->callee = call.callee;
    return true;
}

/* The frames from `start` on are a library's, up to `own`, which may be the end. The library may
 * have called the program back. Its own code matters only to check_stored_evidence(). */
static bool find_missing_function(struct search *search, const struct analysis_frame *start,
                                  const struct analysis_frame *own, bool is_fatal)
{
    unsigned depth = 0;
    for (const struct analysis_frame *frame = find_caller(start);
         frame <= own && frame < search->end; frame = find_caller(frame)) {
        bool is_own = own < search->end && frame->machine == own->machine;
        bool lacked_code = search->lacks_code;
        if ((is_own || depth++ < LIBRARY_DEPTH_LIMIT) &&
            find_tail_call(search, is_own ? own : frame, frame - 1,
                           is_own ? is_fatal : runtime_is_fatal_call(frame - 1)))
            return true;
        if (!is_own)
            search->lacks_code = lacked_code;
    }
    return false;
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
    struct resolver *resolver = search->analysis->resolver;
    if (!flow->reaches_site || flow->decision_count == 0)
        return;
    search->evidence = branch_find(resolver, open_code(search, frame), frame, flow);
    search->confirms_branch =
        flow->decision_count == 1 && flow->decisions->branch == resolver->evidence.addresses[0];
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
    struct analysis_thread found = shared_functions_select(
        shared_functions_at(resolver, addresses[0]), shared_functions_at(resolver, addresses[1]));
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
    if (caller == find_caller(frame))
        find_tail_call(search, caller, caller - 1, false);
}

/* For a frame that has made a call which cannot return. Returns whether it is a helper, and may
 * move it out to the last helper. */
static bool examine_fatal_frame(struct search *search, const struct analysis_frame **frame)
{
    struct flow_summary flow = follow_frame(search, *frame);
    if (flow.reaches_site && !flow.returns) {
        if (branch_find_inlined(search->analysis->resolver, open_code(search, *frame), *frame,
                                &flow, &search->evidence))
            return false;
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
        if (frame == search->end) {
            if (helpers == 0 && frame != start)
                find_missing_function(search, start, frame, false);
            return;
        }
        if (helpers > 0)
            conclude(search, EVIDENCE_CALLER, frame, 0, 0);
        bool is_fatal = frame != start ? runtime_is_fatal_call(frame - 1) &&
                                             (helpers > 0 || search->first->is_machinery)
                                       : helpers > 0 || is_trap(&search->analysis->diagnosis);
        if (frame != start && find_missing_function(search, start, frame, is_fatal))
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
    const struct flow_code *code = open_code(search, frame);
    uint64_t addresses[2];
    if (!code || !throw_site_find(analysis->resolver, code, addresses))
        return false;
    conclude(search, EVIDENCE_THROW, frame, addresses[0], addresses[1]);
    return true;
}

/* A tail call, or the choice of one branch among several, also rests on the code of the frames
 * further in: it shows where a jump can lead, and where they saved the registers. */
static void check_stored_evidence(struct search *search, const struct evidence *stored)
{
    const struct analysis_frame *host = search->first;
    while (host < search->end && host->machine->pc != stored->frame)
        host++;
    if (host == search->end)
        return;
    bool chose_branch = evidence_is_branch(stored) && !search->confirms_branch &&
                        stored->addresses[1] != frame_lookup_address(host->machine);
    if (stored->kind != EVIDENCE_TAIL_CALL && !chose_branch)
        return;
    for (const struct analysis_frame *frame = search->first; frame <= host; frame++)
        open_code(search, frame);
    open_module(search, report_find_module(search->analysis->report, stored->addresses[0]));
}

static struct search begin_search(const struct analysis *analysis)
{
    const struct analysis_thread *thread = analysis->crashed_thread;
    return (struct search){analysis, thread->frames, thread->frames + thread->frame_count};
}

/* Returns whether the search had all the code that it needed to overrule the stored evidence. */
static bool end_search(struct search *search, const struct evidence *stored)
{
    check_stored_evidence(search, stored);
    stored_module_close(&search->module);
    stored_process_close(search->target);
    return !search->lacks_code;
}

bool evidence_gather(const struct analysis *analysis, struct evidence *evidence)
{
    struct search search = begin_search(analysis);
    if (!find_lost_throw(&search))
        examine_stack(&search);
    *evidence = search.evidence;
    return end_search(&search, &analysis->resolver->evidence);
}

size_t evidence_find_tail_calls(const struct analysis *analysis, const struct analysis_frame *frame,
                                const struct evidence *stored, struct evidence found[2])
{
    bool is_known = stored->kind == EVIDENCE_TAIL_CALL && stored->frame == frame->machine->pc;
    found[0] = *stored;
    if (is_known && analysis->options.frames_only)
        return 1;
    struct search search = begin_search(analysis);
    bool is_found = find_tail_call(&search, frame, frame - 1, false);
    if (!end_search(&search, stored) && is_known)
        return 1;
    found[0] = search.evidence;
    found[1] = (struct evidence){EVIDENCE_TAIL_CALL,
                                 frame->machine->pc,
                                 {search.callee, frame_lookup_address(frame[-1].machine)}};
    return is_found ? 2 : 0;
}
