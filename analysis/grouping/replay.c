#include "analysis/grouping/replay.h"

#include "analysis/grouping/escape.h"
#include "base/macros.h"
#include "unwinder/arch/x86_64.h"

#include <endian.h>

enum { WORD = 8, WALK_LIMIT = 256 };

static enum replay_verdict bind_registers(struct emulator *emulator,
                                          const struct replay_frame *frame)
{
    static const uint8_t indexes[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                      X86_RSP, X86_RBP, X86_RSI, X86_RDI}; /* the rest agree */
    enum replay_verdict verdict = REPLAY_POSSIBLE;
    for (unsigned i = 0; i < EMULATOR_REGISTER_COUNT; i++) {
        unsigned index = i < COUNT(indexes) ? indexes[i] : i;
        if ((EMULATOR_SCRATCH >> i & 1 && !frame->was_interrupted) ||
            !registers_has(&frame->registers, index))
            continue;
        struct term term = emulator->registers[i];
        if (!values_bind(&emulator->values, term, frame->registers.value[index]))
            return REPLAY_REFUTED;
        if (term.symbol == 0 && range_contains(frame->code->module->module->range, term.offset))
            verdict = REPLAY_SUPPORTED;
    }
    struct range live_stack = {frame->registers.value[X86_RSP],
                               frame->report->crashed_thread->stack_memory.end};
    return values_agree_with(&emulator->values, live_stack) ? verdict : REPLAY_REFUTED;
}

/* The even codes of conditions. The odd ones are their opposites. */
enum { OVERFLOW = 0, BELOW = 2, EQUAL = 4, BELOW_OR_EQUAL = 6, SIGN = 8, PARITY = 10 };
enum { LESS = 12, LESS_OR_EQUAL = 14 };

/* Many tests leave the same flags, so these can only refute one. */
static bool flags_refute(const struct replay_frame *frame, unsigned code)
{
    if (!frame->was_interrupted || !registers_has(&frame->registers, X86_EFLAGS))
        return false;
    unsigned flags = (unsigned)frame->registers.value[X86_EFLAGS];
    unsigned carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
    unsigned sign = flags >> 7 & 1, overflow = flags >> 11 & 1;
    unsigned holding = overflow << OVERFLOW | carry << BELOW | zero << EQUAL |
                       (carry | zero) << BELOW_OR_EQUAL | sign << SIGN | parity << PARITY |
                       (sign ^ overflow) << LESS | (zero | (sign ^ overflow)) << LESS_OR_EQUAL;
    return (holding >> (code & ~1U) & 1) == (code & 1);
}

static enum replay_verdict judge_condition(const struct values *values,
                                           const struct condition *condition)
{
    const struct comparison *flags = &condition->flags;
    uint64_t left, right;
    if (flags->size == 0 || !values_evaluate(values, flags->left, &left) ||
        !values_evaluate(values, flags->right, &right))
        return REPLAY_POSSIBLE;
    left <<= 8 * (WORD - flags->size);
    right <<= 8 * (WORD - flags->size);
    unsigned holding = (unsigned)(left < right) << BELOW | (unsigned)(left == right) << EQUAL |
                       (unsigned)(left <= right) << BELOW_OR_EQUAL |
                       (unsigned)((int64_t)(left - right) < 0) << SIGN |
                       (unsigned)((int64_t)left < (int64_t)right) << LESS |
                       (unsigned)((int64_t)left <= (int64_t)right) << LESS_OR_EQUAL;
    unsigned test = condition->code & ~1U;
    if (test == OVERFLOW || test == PARITY)
        return REPLAY_POSSIBLE;
    return (holding >> test & 1) != (condition->code & 1) ? REPLAY_CONFIRMED : REPLAY_REFUTED;
}

/* A callee may have changed what was stored, so a difference refutes nothing. */
static enum replay_verdict judge_stores(const struct values *values)
{
    enum replay_verdict verdict = REPLAY_POSSIBLE;
    for (size_t i = 0; i < values->store_count && verdict != REPLAY_DOUBTFUL; i++) {
        const struct values_store *store = &values->stores[i];
        uint64_t address, held;
        if (store->value.symbol == 0 && values_evaluate(values, store->address, &address) &&
            report_read_memory(values->report, address, &held, sizeof held))
            verdict = le64toh(held) == store->value.offset ? REPLAY_SUPPORTED : REPLAY_DOUBTFUL;
    }
    return verdict;
}

static enum replay_verdict judge_path(const struct replay_frame *frame,
                                      const struct flow_path *path, uint64_t branch)
{
    struct emulator emulator = {0};
    if (!emulator_run(&emulator, frame->code, frame->report, path))
        return REPLAY_POSSIBLE;
    enum replay_verdict verdict = bind_registers(&emulator, frame);
    for (size_t i = 0; verdict != REPLAY_REFUTED && i < emulator.condition_count; i++) {
        if (i >= emulator.first_fresh_condition && flags_refute(frame, emulator.conditions[i].code))
            return REPLAY_REFUTED;
        enum replay_verdict test = judge_condition(&emulator.values, &emulator.conditions[i]);
        if (test == REPLAY_REFUTED ||
            (test == REPLAY_CONFIRMED && emulator.conditions[i].branch == branch))
            verdict = test;
    }
    return verdict == REPLAY_POSSIBLE ? judge_stores(&emulator.values) : verdict;
}

enum replay_verdict replay_judge(const struct replay_frame *frame,
                                 const struct flow_decision *decision)
{
    enum replay_verdict verdict = judge_path(frame, &decision->path, decision->branch);
    if (verdict != REPLAY_POSSIBLE || flow_count_ways(&decision->path) != 2)
        return verdict;
    enum replay_verdict ways[2];
    for (size_t i = 0; i < COUNT(ways); i++) {
        uint64_t buffer[FLOW_PATH_LIMIT];
        struct flow_path longer = flow_extend(&decision->path, i, buffer);
        ways[i] = judge_path(frame, &longer, decision->branch);
    }
    verdict = MAX(ways[0], ways[1]);
    return verdict == REPLAY_POSSIBLE && MIN(ways[0], ways[1]) < verdict ? REPLAY_DOUBTFUL
                                                                         : verdict;
}

static bool is_refuted(const struct replay_frame *frame, const struct flow_path *path,
                       unsigned *budget)
{
    if (*budget == 0)
        return false;
    --*budget;
    if (judge_path(frame, path, 0) == REPLAY_REFUTED)
        return true;
    size_t count = flow_count_ways(path);
    for (size_t i = 0; i < count; i++) {
        uint64_t buffer[FLOW_PATH_LIMIT];
        struct flow_path longer = flow_extend(path, i, buffer);
        if (!is_refuted(frame, &longer, budget))
            return false;
    }
    return count > 0;
}

bool replay_refutes_all_ways(const struct replay_frame *frame, const struct flow_path *path,
                             unsigned budget)
{
    return is_refuted(frame, path, &budget);
}

struct replay_spills replay_find_spills(const struct replay_frame *frame,
                                        const struct flow_path *path)
{
    struct emulator emulator = {.notes_spills = true};
    struct replay_spills spills = {0};
    if (!emulator_run(&emulator, frame->code, frame->report, path) ||
        bind_registers(&emulator, frame) == REPLAY_REFUTED)
        return spills;
    for (size_t i = 0; i < emulator.spill_count; i++) {
        struct replay_spill *spill = &spills.items[spills.count];
        spill->value = emulator.spills[i].value.offset;
        spills.count +=
            values_evaluate(&emulator.values, emulator.spills[i].address, &spill->address);
    }
    return spills;
}

static bool run_to_call(struct emulator *emulator, const struct replay_frame *frame,
                        const struct flow_path *path)
{
    /* A callback may put its successor in the slot through which it was called. */
    emulator->values.unchanged = &frame->private_stack;
    if (!emulator_run(emulator, frame->code, frame->report, path) ||
        !emulator_is_at_call(emulator) || bind_registers(emulator, frame) == REPLAY_REFUTED)
        return false;
    /* A pointer that the path has stored may still be there to be read. */
    struct values *values = &emulator->values;
    for (size_t i = 0; i < values->store_count; i++) {
        uint64_t address, held;
        if (!values_evaluate(values, values->stores[i].value, &held) &&
            values_evaluate(values, values->stores[i].address, &address) &&
            values_read_memory(values, address, sizeof held, &held))
            values_bind(values, values->stores[i].value, held);
    }
    return true;
}

size_t replay_find_callees(const struct replay_frame *frame, const struct flow_path *path,
                           uint64_t *callees, size_t limit)
{
    struct emulator emulator = {0};
    if (!run_to_call(&emulator, frame, path))
        return 0;
    struct term callee = emulator_read_destination(&emulator);
    return values_evaluate(&emulator.values, callee, callees)
               ? 1
               : values_list_table(&emulator.values, callee, callees, limit);
}

uint64_t replay_find_forwarding(const struct replay_frame *frame, const struct flow_path *path,
                                uint64_t callee)
{
    enum { JUMP = 4 };
    struct emulator emulator = {0};
    uint64_t next;
    return run_to_call(&emulator, frame, path) && emulator_enter(&emulator, callee) &&
                   emulator.layout.opcode == 0xff && (emulator.layout.reg & 7) == JUMP &&
                   values_evaluate(&emulator.values, emulator_read_destination(&emulator), &next)
               ? next
               : 0;
}

struct replay_frame replay_find_frame(const struct flow_code *code, const struct report *report,
                                      const struct frame *frame, uint64_t entry)
{
    const struct cpu *cpu = report->cpu;
    struct walk_cursor cursor;
    const struct registers *registers = &cursor.frame.registers;
    bool goes_on = walk_begin(&cursor, code->target, &report->crashed_thread->registers);
    for (unsigned i = 0; goes_on && i < WALK_LIMIT; i++, goes_on = walk_step(&cursor)) {
        if (registers->value[cpu->pc] != frame->pc || registers->value[cpu->sp] != frame->sp)
            continue;
        struct replay_frame found = {code, report, *registers, frame->flags & FRAME_EXACT_PC};
        if (escape_is_frame_private(code, entry) &&
            escape_is_frame_private(code, frame_lookup_address(frame)) && walk_step(&cursor))
            found.private_stack = (struct range){frame->sp, registers->value[cpu->sp]};
        return found;
    }
    return (struct replay_frame){code, report};
}
