#include "analysis/grouping/branch.h"

#include "analysis/grouping/arguments.h"
#include "analysis/grouping/replay.h"
#include "analysis/grouping/shared_functions.h"
#include "base/macros.h"
#include "symbolizer/dwarf/die.h"
#include "unwinder/arch/x86_64_layout.h"
#include "unwinder/methods/code.h"

#include <elf.h>
#include <endian.h>
#include <string.h>

enum {
    LOOK_UP_LIMIT = 32,
    TEST_LENGTH = 2,
    RUN_LIMIT = 256 /* instructions */,
    PATH_BUDGET = 4096 /* for all decisions */
};

/* An address, and the functions that hold it. */
struct witness {
    uint64_t address;
    struct analysis_thread functions;
};

static struct witness find_witness(struct resolver *resolver, uint64_t address)
{
    return (struct witness){address, shared_functions_at(resolver, address)};
}

static bool has_line(struct witness witness)
{
    return witness.functions.frame_count > 0 && witness.functions.frames->line != 0;
}

static size_t count_shared(const struct witness *one, const struct witness *other)
{
    return shared_functions_count(one->functions, other->functions);
}

/* The instruction that is so many before a decision's branch, or 0. */
static uint64_t find_earlier(const struct flow_decision *decision, size_t steps)
{
    for (size_t i = steps; i < decision->path.count; i++) {
        if (decision->path.addresses[i] == decision->branch)
            return decision->path.addresses[i - steps];
    }
    return steps == 0 ? decision->branch : 0;
}

static bool are_in_same_file(const struct analysis_thread *a, const struct analysis_thread *b)
{
    return a->frame_count > 0 && b->frame_count > 0 && a->frames->file && b->frames->file &&
           strcmp(a->frames->file, b->frames->file) == 0;
}

static bool have_same_line(const struct analysis_thread *a, const struct analysis_thread *b)
{
    return are_in_same_file(a, b) && a->frames->line == b->frames->line;
}

/* Clang may end an inlined function's range before its last branch, which keeps its line. */
static struct witness locate_decision(struct resolver *resolver,
                                      const struct flow_decision *decision)
{
    struct witness found = find_witness(resolver, decision->branch);
    for (size_t steps = 1; steps <= TEST_LENGTH && find_earlier(decision, steps) != 0; steps++) {
        struct witness test = find_witness(resolver, find_earlier(decision, steps));
        if (have_same_line(&test.functions, &found.functions) &&
            test.functions.frame_count > found.functions.frame_count)
            found = test;
    }
    return found;
}

/* Such an instruction is no part of a test, though it may have been moved up from after one. */
static bool is_store(const struct flow_code *code, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = stored_module_code(code->module, address, &size);
    struct x86_layout layout;
    return code->target->cpu->elf_machine == EM_X86_64 && bytes &&
           x86_64_split(bytes, size, &layout) && layout.is_memory &&
           ((layout.opcode & ~1U) == 0x88 || (layout.opcode & ~1U) == 0xc6);
}

/* The branch, or instruction of its test, that shares the most functions with the call. */
static uint64_t choose_closest(struct resolver *resolver, const struct flow_code *code,
                               const struct flow_decision *decisions, size_t count, uint64_t site)
{
    struct witness call = find_witness(resolver, site);
    uint64_t chosen = decisions->branch;
    size_t most = 0;
    count = MIN(count, LOOK_UP_LIMIT);
    for (size_t i = 0; i < count * (TEST_LENGTH + 1) && most < call.functions.frame_count; i++) {
        uint64_t address = find_earlier(&decisions[i % count], i / count);
        if (address == 0 || is_store(code, address))
            continue;
        struct witness test = find_witness(resolver, address);
        if ((has_line(test) || i < count) && count_shared(&call, &test) > most) {
            most = count_shared(&call, &test);
            chosen = address;
        }
    }
    return chosen;
}

/* The nearest decision, and the one that shares the fewest functions with it. Until symbols come,
 * the last is taken to be that one. */
static struct evidence find_common_functions(struct resolver *resolver,
                                             const struct flow_summary *flow, uint64_t pc)
{
    struct witness nearest = locate_decision(resolver, flow->decisions), furthest = nearest;
    for (size_t i = 1; i < MIN(flow->decision_count, LOOK_UP_LIMIT); i++) {
        struct witness other = locate_decision(resolver, &flow->decisions[i]);
        if (count_shared(&nearest, &other) < count_shared(&nearest, &furthest) ||
            (!has_line(nearest) && !has_line(furthest)))
            furthest = other;
    }
    return (struct evidence){EVIDENCE_BRANCH, pc, {nearest.address, furthest.address}};
}

/* If the report refutes them all, it is the replay that is wrong. */
static void drop_refuted(struct flow_summary *flow, const bool *is_refuted)
{
    size_t kept = 0;
    for (size_t i = 0; i < flow->decision_count; i++) {
        if (!is_refuted[i])
            flow->decisions[kept++] = flow->decisions[i];
    }
    if (kept > 0)
        flow->decision_count = kept;
}

static void narrow_by_history(const struct replay_frame *frame, struct flow_summary *flow)
{
    bool is_refuted[FLOW_DECISION_LIMIT] = {0};
    size_t count = flow->decision_count;
    for (size_t i = 0; count > 1 && !flow->has_switch && i < count; i++)
        is_refuted[i] =
            replay_refutes_all_ways(frame, &flow->decisions[i].path, PATH_BUDGET / (unsigned)count);
    drop_refuted(flow, is_refuted);
}

/* Keeps the decisions that have this verdict or a better one, unless none has. Mere support may be
 * left over from earlier work, so it counts only if all others are in doubt. */
static void narrow_by_replay(const struct replay_frame *frame, struct flow_summary *flow,
                             enum replay_verdict least)
{
    bool is_refuted[FLOW_DECISION_LIMIT] = {0};
    for (size_t i = 0; flow->decision_count > 1 && i < flow->decision_count; i++) {
        enum replay_verdict verdict = replay_judge(frame, &flow->decisions[i]);
        if (least == REPLAY_SUPPORTED && verdict == REPLAY_POSSIBLE)
            return;
        is_refuted[i] = verdict < least;
    }
    drop_refuted(flow, is_refuted);
}

/* Any function may leave 0, 1 or -1 on the stack. */
static bool is_intact(const struct report *report, struct replay_spill spill)
{
    uint64_t held;
    return spill.value + 1 > 2 && report_read_memory(report, spill.address, &held, sizeof held) &&
           le64toh(held) == spill.value;
}

static bool would_overwrite(const struct replay_spills *spills, struct replay_spill other)
{
    for (size_t i = 0; i < spills->count; i++) {
        if (spills->items[i].address == other.address)
            return spills->items[i].value != other.value;
    }
    return false;
}

/* Conditions may call one function with different constants. If the stack still has one of those
 * where that function puts it, the other calls did not come last. Returns whether it has one. */
static bool narrow_by_spills(const struct replay_frame *frame, struct flow_summary *flow)
{
    struct replay_spills spills[FLOW_DECISION_LIMIT];
    bool has_one = false;
    bool is_refuted[FLOW_DECISION_LIMIT] = {0};
    size_t count = flow->decision_count;
    for (size_t i = 0; i < count; i++)
        spills[i] = replay_find_spills(frame, &flow->decisions[i].path);
    for (const struct replay_spills *one = spills; one < spills + count; one++) {
        for (size_t item = 0; item < one->count; item++) {
            bool is_there = is_intact(frame->report, one->items[item]);
            has_one |= is_there;
            for (size_t i = 0; is_there && i < count; i++)
                is_refuted[i] |= would_overwrite(&spills[i], one->items[item]);
        }
    }
    drop_refuted(flow, is_refuted);
    return has_one;
}

/* Returns an instruction that loads an argument of the first decision that is left, or 0. */
static uint64_t narrow_decisions(const struct flow_code *code, const struct report *report,
                                 const struct frame *frame, struct flow_summary *flow)
{
    /* A full list may lack the one that ran. */
    if (flow->decision_count < 2 || flow->decision_count == FLOW_DECISION_LIMIT)
        return 0;
    struct replay_frame state = replay_find_frame(code, report, frame, flow->entry);
    narrow_by_replay(&state, flow, REPLAY_DOUBTFUL);
    uint64_t argument = arguments_narrow_decisions(code, report, frame, flow);
    if (argument != 0)
        return argument;
    narrow_by_replay(&state, flow, REPLAY_CONFIRMED);
    narrow_by_history(&state, flow);
    if (!narrow_by_spills(&state, flow)) /* which mere support does not outweigh */
        narrow_by_replay(&state, flow, REPLAY_SUPPORTED);
    return 0;
}

/* GCC gives a merged call the place of one of its branches. If that branch lies in a function that
 * does not hold the call, the function is a test, and is one for the other branches too. */
static bool ends_in_test(struct resolver *resolver, const struct evidence *evidence,
                         uint64_t own_branch, uint64_t site)
{
    struct analysis_thread call = shared_functions_at(resolver, site);
    struct analysis_thread test = shared_functions_at(resolver, own_branch);
    struct analysis_thread found =
        shared_functions_find(resolver, evidence->addresses[0], evidence->addresses[1]);
    return test.frame_count > 0 && found.frame_count > 0 &&
           frames_have_same_name(test.frames, found.frames) &&
           frames_find_function(call.frames, call.frame_count, test.frames) == call.frame_count;
}

/* Compares their lines in the innermost function that holds both. */
static bool comes_later_in_source(struct resolver *resolver, uint64_t address, uint64_t other)
{
    struct analysis_thread one = shared_functions_find(resolver, address, other);
    struct analysis_thread two = shared_functions_find(resolver, other, address);
    return are_in_same_file(&one, &two) && frames_have_same_name(one.frames, two.frames) &&
           two.frames->line != 0 && one.frames->line > two.frames->line;
}

/* Drops the decisions that the call's place cannot belong to, since a condition comes before its
 * own call in the source. Returns whether any is left. */
static bool keep_earlier_decisions(struct resolver *resolver, struct flow_summary *flow,
                                   uint64_t site)
{
    size_t kept = 0;
    for (size_t i = 0; i < flow->decision_count; i++) {
        if (i >= LOOK_UP_LIMIT || !comes_later_in_source(resolver, flow->decisions[i].branch, site))
            flow->decisions[kept++] = flow->decisions[i];
    }
    flow->decision_count = kept;
    return kept > 0;
}

/* GCC may copy a call again after it has merged several, and every copy keeps the place of the
 * first. If this call has borrowed its place, returns the branch that it belongs to; else 0. */
static uint64_t find_lender(struct resolver *resolver, const struct flow_code *code,
                            const struct flow_summary *flow, uint64_t site)
{
    struct flow_summary other = *flow;
    if (flow->twin_count == 0 || keep_earlier_decisions(resolver, &other, site))
        return 0;
    struct analysis_thread call = shared_functions_at(resolver, site);
    for (const uint64_t *twin = flow->twins; twin < flow->twins + flow->twin_count; twin++) {
        struct analysis_thread copy = shared_functions_at(resolver, *twin);
        if (!have_same_line(&call, &copy))
            continue;
        other = flow_follow(code, flow->entry, *twin);
        if (keep_earlier_decisions(resolver, &other, *twin))
            return choose_closest(resolver, code, other.decisions, other.decision_count, *twin);
    }
    return 0;
}

/* LLVM gives a merged call no line, so a call that has one is where it says. */
static bool marks_merged_calls(const struct flow_code *code, uint64_t site)
{
    const struct stored_module *module = code->module;
    Dwarf_Die unit;
    const char *producer =
        symbols_find_unit(module->files, site - module->module->range.start, &unit)
            ? die_string(&unit, DW_AT_producer)
            : NULL;
    return producer && strstr(producer, "clang");
}

/* The call may be merged from those of several functions, and have the place of one that did not
 * fail. Returns the branch that shares the fewest functions with it, starting from its own. */
static uint64_t choose_furthest(struct resolver *resolver, const struct flow_code *code,
                                const struct flow_summary *flow, uint64_t own_branch, uint64_t site)
{
    struct witness call = find_witness(resolver, site);
    struct witness furthest = find_witness(resolver, own_branch);
    for (size_t i = 0;
         flow->decision_count > 1 && i < flow->decision_count && count_shared(&call, &furthest) > 1;
         i++) {
        struct witness other =
            find_witness(resolver, choose_closest(resolver, code, &flow->decisions[i], 1, site));
        if (count_shared(&call, &other) < count_shared(&call, &furthest))
            furthest = other;
    }
    return furthest.address == own_branch || marks_merged_calls(code, site) ? own_branch
                                                                            : furthest.address;
}

/* A branch may lie in a test that was inlined, so a second address narrows it down: an argument of
 * the call, or the call itself. Where a merged call's own place says nothing, only what all its
 * branches have in common is certain. */
struct evidence branch_find(struct resolver *resolver, const struct flow_code *code,
                            const struct analysis_frame *frame, struct flow_summary *flow)
{
    uint64_t pc = frame->machine->pc, site = frame_lookup_address(frame->machine);
    size_t count = flow->decision_count;
    uint64_t own_branch = branch_is_merged_call(frame)
                              ? 0
                              : choose_closest(resolver, code, flow->decisions, count, site);
    uint64_t lender = own_branch != 0 ? find_lender(resolver, code, flow, site) : 0;
    uint64_t argument = narrow_decisions(code, resolver->report, frame->machine, flow);
    if (own_branch != 0 && lender == 0 && flow->decision_count == count)
        return (struct evidence){
            EVIDENCE_BRANCH, pc, {choose_furthest(resolver, code, flow, own_branch, site), site}};
    if (argument != 0 && has_line(find_witness(resolver, argument)))
        return (struct evidence){
            EVIDENCE_BRANCH,
            pc,
            {choose_closest(resolver, code, flow->decisions, flow->decision_count, argument),
             argument}};
    struct evidence evidence = find_common_functions(resolver, flow, pc);
    if (own_branch != 0 && ends_in_test(resolver, &evidence, lender ? lender : own_branch, site))
        evidence.kind = EVIDENCE_TEST;
    return evidence;
}

/* Whether the code from an address on comes to a call or a branch outside an inlined function.
 * Other instructions prove nothing, since compilers interleave them. */
static bool leaves_function(struct resolver *resolver, const struct flow_code *code,
                            uint64_t address, const struct analysis_frame *function, uint64_t site)
{
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < RUN_LIMIT && code_decode(code->target, &window, address, &next) &&
                         site - address >= next.size;
         i++) {
        if (next.flow == FLOW_CALL || next.flow == FLOW_BRANCH) {
            struct witness there = find_witness(resolver, address);
            size_t count = there.functions.frame_count;
            if (has_line(there) &&
                frames_find_function(there.functions.frames, count, function) == count)
                return true;
        }
        address += next.size;
        if (next.flow == FLOW_JUMP && next.destination.kind == EFFECT_SET)
            address = (uint64_t)next.destination.offset;
        else if (next.flow == FLOW_CALL ? flow_ends_at(code, address)
                                        : next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH)
            break;
    }
    return false;
}

/* The last branch on a path to the site whose other way leaves the function that holds both, or 0.
 */
static uint64_t find_way_out(struct resolver *resolver, const struct flow_code *code,
                             const struct flow_path *path, uint64_t site)
{
    for (size_t i = path->count; i-- > 1;) {
        uint64_t branch = path->addresses[i - 1];
        struct instruction decoded;
        if (!code_decode(code->target, &(struct code_window){0}, branch, &decoded) ||
            decoded.flow != FLOW_BRANCH)
            continue;
        uint64_t other_way = branch + decoded.size;
        if (other_way == path->addresses[i])
            other_way = (uint64_t)decoded.destination.offset;
        struct analysis_thread holder = shared_functions_find(resolver, branch, site);
        if (holder.frame_count > 1 &&
            leaves_function(resolver, code, other_way, holder.frames, site))
            return branch;
    }
    return 0;
}

/* Compilers copy a loop's first test, so several ways may join before the call. */
bool branch_find_inlined(struct resolver *resolver, const struct flow_code *code,
                         const struct analysis_frame *frame, const struct flow_summary *flow,
                         struct evidence *evidence)
{
    if (!frame->inlined)
        return false;
    uint64_t site = frame_lookup_address(frame->machine);
    uint64_t branch = find_way_out(resolver, code, &flow->approach, site);
    for (size_t way = 0; branch == 0 && way < flow_count_ways(&flow->approach); way++) {
        uint64_t buffer[FLOW_PATH_LIMIT];
        struct flow_path longer = flow_extend(&flow->approach, way, buffer);
        branch = find_way_out(resolver, code, &longer, site);
    }
    if (branch != 0)
        *evidence = (struct evidence){EVIDENCE_BRANCH, frame->machine->pc, {branch, site}};
    return branch != 0;
}
