#include "analysis/grouping/replay.h"

#include "analysis/grouping/values.h"
#include "base/macros.h"
#include "unwinder/arch/x86_64.h"
#include "unwinder/arch/x86_64_layout.h"
#include "unwinder/methods/code.h"

#include <elf.h>
#include <endian.h>
#include <string.h>

enum { WORD = 8, VECTOR = 16, WALK_LIMIT = 256, ENTRY_RUN_LIMIT = 16 };

/* Registers by their numbers in machine code. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };
enum { SCRATCH = 0x0fc7, EVERY_REGISTER = 0xffff };

/* What the flags hold: `left` minus `right`. */
struct comparison {
    struct term left, right;
    unsigned size; /* 0 if the flags are unknown */
};

struct replay {
    struct values values;
    struct term registers[REGISTER_COUNT];
    struct comparison flags;
    struct condition {
        struct comparison flags;
        uint64_t branch;
        unsigned code; /* of the condition that must have held, as in a jump's opcode */
    } conditions[FLOW_PATH_LIMIT];
    size_t condition_count;
    size_t first_fresh_condition; /* the flags have not changed since this one was tested */
    struct values_store spills[REPLAY_SPILL_LIMIT]; /* of the last callee */
    size_t spill_count;
    bool notes_spills;

    struct x86_layout layout; /* of the instruction in hand */
    const uint8_t *bytes;     /* of that instruction */
    uint64_t end;             /* likewise */
};

static struct term add(struct term term, int64_t offset)
{
    return (struct term){term.symbol, term.offset + (uint64_t)offset};
}

static struct term constant(int64_t value)
{
    return (struct term){0, (uint64_t)value};
}

static void forget_registers(struct replay *replay, unsigned mask)
{
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (mask >> i & 1)
            replay->registers[i] = values_make_unknown(&replay->values);
    }
}

static void set_flags(struct replay *replay, struct comparison flags)
{
    replay->flags = flags;
    replay->first_fresh_condition = replay->condition_count;
}

/* A layout leaves out the SIB byte. This finds it after an opcode of one byte, and no prefix but
 * NOTRACK and REX. */
static struct term indexed_address(struct replay *replay)
{
    enum { NOTRACK = 0x3e, REX = 0x40, REX_B = 1, REX_X = 2 };
    const uint8_t *at = replay->bytes + (*replay->bytes == NOTRACK);
    unsigned rex = (*at & 0xf0) == REX ? *at++ : 0;
    if (*at != replay->layout.opcode)
        return values_make_unknown(&replay->values);
    unsigned mode = at[1] >> 6, sib = at[2];
    unsigned base = (sib & 7) | (rex & REX_B ? 8 : 0),
             index = (sib >> 3 & 7) | (rex & REX_X ? 8 : 0);
    struct term start = mode == 0 && (base & 7) == RBP ? constant(0) : replay->registers[base];
    start = add(start, replay->layout.displacement);
    return index == RSP ? start
                        : values_make_sum(&replay->values, start, replay->registers[index],
                                          1U << (sib >> 6));
}

static struct term operand_address(struct replay *replay)
{
    const struct x86_layout *layout = &replay->layout;
    if (layout->rm == X86_BASE_COMPLEX)
        return indexed_address(replay);
    return add(layout->rm == X86_BASE_RIP ? constant((int64_t)replay->end)
                                          : replay->registers[layout->rm],
               layout->displacement);
}

/* Byte registers 4 to 7 are either of two, by a prefix. */
static struct term read_register(struct replay *replay, unsigned number, unsigned size)
{
    return size == 1 && number >= RSP && number <= RDI ? values_make_unknown(&replay->values)
                                                       : replay->registers[number];
}

static struct term read_operand(struct replay *replay, unsigned size)
{
    return replay->layout.is_memory ? values_load(&replay->values, operand_address(replay), size)
                                    : read_register(replay, replay->layout.rm, size);
}

/* Writing half of a register clears the other half. */
static void write_register(struct replay *replay, unsigned number, struct term value)
{
    unsigned load_size = replay->values.symbols[value.symbol].load_size;
    if (replay->layout.is_wide || (load_size > 0 && load_size < WORD && value.offset == 0))
        replay->registers[number] = value;
    else if (value.symbol == 0)
        replay->registers[number] = constant((uint32_t)value.offset);
    else
        forget_registers(replay, 1U << number);
}

static void write_operand(struct replay *replay, unsigned size, struct term value)
{
    if (!replay->layout.is_memory)
        write_register(replay, replay->layout.rm, value);
    else if (replay->layout.rm == X86_BASE_COMPLEX)
        values_forget_memory(&replay->values);
    else
        values_store(&replay->values, operand_address(replay), size, value);
}

static void push(struct replay *replay, struct term value)
{
    replay->registers[RSP] = add(replay->registers[RSP], -WORD);
    values_store(&replay->values, replay->registers[RSP], WORD, value);
}

/* These leave the flags alone. */
static bool run_move(struct replay *replay, unsigned size)
{
    const struct x86_layout *layout = &replay->layout;
    unsigned opcode = layout->opcode;
    if (opcode == 0x89)
        write_operand(replay, size, replay->registers[layout->reg]);
    else if (opcode == 0x8b)
        write_register(replay, layout->reg, read_operand(replay, size));
    else if (opcode == 0x8d) /* lea */
        write_register(replay, layout->reg, operand_address(replay));
    else if (opcode == 0xc7 && layout->reg == 0)
        write_operand(replay, size, constant(layout->immediate));
    else if ((opcode & ~7U) == 0xb8)
        write_register(replay, layout->opcode_register, constant(layout->immediate));
    else if ((opcode & ~7U) == 0x50)
        push(replay, replay->registers[layout->opcode_register]);
    else if (opcode == X86_ESCAPED + 0xb6 && layout->is_memory) /* movzx */
        write_register(replay, layout->reg, read_operand(replay, 1));
    else
        return (opcode == 0x90 && layout->opcode_register == RAX) || opcode == X86_ESCAPED + 0x1e ||
               opcode == X86_ESCAPED + 0x1f; /* endbr64, nop */
    return true;
}

static bool run_comparison(struct replay *replay, unsigned full_size)
{
    enum { CMP = 7 };
    const struct x86_layout *layout = &replay->layout;
    unsigned pair = layout->opcode & ~1U, size = layout->opcode & 1 ? full_size : 1;
    struct term other = constant(layout->immediate);
    if (pair == 0x38 || pair == 0x3a)
        other = read_register(replay, layout->reg, size);
    if (pair == 0x3a)
        set_flags(replay, (struct comparison){other, read_operand(replay, size), size});
    else if (pair == 0x3c)
        set_flags(replay, (struct comparison){replay->registers[RAX], other, size});
    else if (pair == 0x38 || ((pair == 0x80 || pair == 0x82) && (layout->reg & 7) == CMP) ||
             (pair == 0x84 && !layout->is_memory && layout->reg == layout->rm)) /* test */
        set_flags(replay, (struct comparison){read_operand(replay, size), other, size});
    else
        return false;
    return true;
}

static bool is_among(unsigned opcode, const uint16_t (*ranges)[2])
{
    while ((*ranges)[0] != 0 && (opcode < (*ranges)[0] || opcode > (*ranges)[1]))
        ranges++;
    return (*ranges)[0] != 0;
}

/* A mask of what an instruction may write, or EVERY_REGISTER if its operands do not say. Numbers
 * from X86_ESCAPED on are mostly SSE, conditional moves and extensions. */
static unsigned find_written_registers(const struct x86_layout *layout)
{
    static const uint16_t two_operands[][2] = {{0x63, 0x63},   {0x69, 0x69},
                                               {0x6b, 0x6b},   {0x84, 0x8d},
                                               {0x110, 0x117}, {0x128, 0x12f},
                                               {0x140, 0x176}, {0x17e, 0x17f},
                                               {0x1af, 0x1af}, {0x1b6, 0x1b8},
                                               {0x1bc, 0x1bf}, {0x1d0, 0x1f6},
                                               {0x1f8, 0x1fe}, {0}};
    static const uint16_t one_operand[][2] = {{0x80, 0x83}, {0xc0, 0xc1},   {0xc6, 0xc7},
                                              {0xd0, 0xd3}, {0x190, 0x19f}, {0}};
    static const uint16_t accumulating[][2] = {{0x04, 0x3d}, {0x98, 0x99},   {0xa8, 0xa9},
                                               {0xf6, 0xf7}, {0x1c0, 0x1c1}, {0}};
    unsigned opcode = layout->opcode, written = layout->is_memory ? 0 : 1U << layout->rm;
    if ((opcode < 0x40 && (opcode & 7) < 4) || is_among(opcode, two_operands))
        written |= 1U << layout->reg;
    else if (is_among(opcode, accumulating))
        written |= 1U << RAX | 1U << RDX | (opcode >= X86_ESCAPED ? 1U << layout->reg : 0);
    else if (!is_among(opcode, one_operand) && ((opcode & ~1U) != 0xfe || (layout->reg & 7) > 1))
        return EVERY_REGISTER;
    bool may_be_byte = opcode < X86_ESCAPED ? !(opcode & 1) : opcode >= 0x190 && opcode <= 0x1c0;
    return written | (may_be_byte ? (written & 0xf0) >> 4 : 0); /* 4 to 7 may be ah to bh */
}

static void run_other(struct replay *replay)
{
    const struct x86_layout *layout = &replay->layout;
    unsigned written = find_written_registers(layout);
    if (written == EVERY_REGISTER)
        values_forget_memory(&replay->values);
    else if (layout->is_memory)
        write_operand(replay, layout->opcode >= X86_ESCAPED ? VECTOR : WORD,
                      values_make_unknown(&replay->values));
    forget_registers(replay, written);
    set_flags(replay, (struct comparison){0});
}

static bool run_arithmetic(struct replay *replay)
{
    enum { ADD = 0, SUB = 5 };
    const struct x86_layout *layout = &replay->layout;
    if (layout->is_memory)
        return false;
    struct term *result = &replay->registers[layout->rm];
    if (layout->opcode == 0x31 && layout->reg == layout->rm) /* xor */
        *result = constant(0);
    else if (layout->opcode == 0x01 && layout->is_wide)
        *result = values_make_sum(&replay->values, *result, replay->registers[layout->reg], 1);
    else if ((layout->opcode & ~2U) == 0x81 && layout->is_wide &&
             (layout->reg == ADD || layout->reg == SUB))
        *result = add(*result, layout->reg == ADD ? layout->immediate : -layout->immediate);
    else
        return false;
    set_flags(replay, (struct comparison){0});
    return true;
}

static bool fetch(struct replay *replay, uint64_t address, bool *is_short)
{
    size_t size;
    const uint8_t *bytes = stored_module_code(replay->values.code->module, address, &size);
    if (!bytes || !x86_64_split(bytes, size, &replay->layout))
        return false;
    replay->bytes = bytes;
    replay->end = address + replay->layout.size;
    *is_short = memchr(bytes, 0x66, MIN(replay->layout.size, 2)) &&
                replay->layout.opcode != X86_ESCAPED + 0x1f;
    return true;
}

/* For an instruction that goes straight on. */
static void run_plain(struct replay *replay, bool is_short)
{
    unsigned size = replay->layout.is_wide ? WORD : 4;
    if (is_short ||
        (!run_move(replay, size) && !run_comparison(replay, size) && !run_arithmetic(replay)))
        run_other(replay);
}

/* Makes a call, and runs the callee up to the first instruction that does not go straight on. That
 * is left in hand. */
static bool enter(struct replay *replay, uint64_t address)
{
    push(replay, values_make_unknown(&replay->values));
    struct code_window window = {0};
    struct instruction next;
    bool is_short;
    for (unsigned i = 0; i < ENTRY_RUN_LIMIT && fetch(replay, address, &is_short) &&
                         code_decode(replay->values.code->target, &window, address, &next);
         i++, address = replay->end) {
        if (next.flow != FLOW_NEXT)
            return true;
        run_plain(replay, is_short);
    }
    return false;
}

static struct term read_destination(struct replay *replay)
{
    return replay->layout.opcode == 0xff
               ? read_operand(replay, WORD)
               : constant((int64_t)replay->end + replay->layout.immediate);
}

/* The callee runs in a copy, since all but its spills is forgotten. */
static void note_spills(struct replay *replay)
{
    struct replay callee = *replay;
    struct term sp = replay->registers[RSP];
    uint64_t entry;
    replay->spill_count = 0;
    if (!values_evaluate(&callee.values, read_destination(&callee), &entry))
        return;
    enter(&callee, entry);
    for (size_t i = 0; i < callee.values.store_count; i++) {
        const struct values_store *store = &callee.values.stores[i];
        if (store->value.symbol == 0 && store->address.symbol == sp.symbol &&
            (int64_t)(store->address.offset - sp.offset) < 0 &&
            replay->spill_count < REPLAY_SPILL_LIMIT)
            replay->spills[replay->spill_count++] = *store;
    }
}

static bool is_call(const struct x86_layout *layout)
{
    enum { CALL = 2 };
    return layout->opcode == 0xe8 || (layout->opcode == 0xff && (layout->reg & 7) == CALL);
}

static bool run_instruction(struct replay *replay, uint64_t address, uint64_t next)
{
    const struct x86_layout *layout = &replay->layout;
    bool is_short;
    if (!fetch(replay, address, &is_short))
        return false;
    unsigned opcode = layout->opcode;
    if ((opcode & ~0xfU) == 0x70 || (opcode & ~0xfU) == X86_ESCAPED + 0x80) {
        replay->conditions[replay->condition_count++] =
            (struct condition){replay->flags, address, (opcode & 0xf) ^ (next == replay->end)};
    } else if (is_call(layout)) {
        if (replay->notes_spills)
            note_spills(replay);
        forget_registers(replay, SCRATCH);
        values_forget_memory(&replay->values);
        set_flags(replay, (struct comparison){0});
    } else if (opcode != 0xe9 && opcode != 0xeb) {
        run_plain(replay, is_short);
    }
    return true;
}

/* Runs a path up to its last instruction, which it leaves in hand. `replay` begins zeroed. */
static bool run_path(struct replay *replay, const struct replay_frame *frame,
                     const struct flow_path *path)
{
    replay->values.code = frame->code;
    replay->values.report = frame->report;
    if (frame->report->cpu->elf_machine != EM_X86_64 || path->count == 0)
        return false;
    forget_registers(replay, EVERY_REGISTER);
    for (size_t i = 0; i + 1 < path->count; i++) {
        if (!run_instruction(replay, path->addresses[i], path->addresses[i + 1]))
            return false;
    }
    return fetch(replay, path->addresses[path->count - 1], &(bool){0});
}

static enum replay_verdict bind_registers(struct replay *replay, const struct replay_frame *frame)
{
    static const uint8_t indexes[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                      X86_RSP, X86_RBP, X86_RSI, X86_RDI}; /* the rest agree */
    enum replay_verdict verdict = REPLAY_POSSIBLE;
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        unsigned index = i < COUNT(indexes) ? indexes[i] : i;
        if ((SCRATCH >> i & 1 && !frame->was_interrupted) ||
            !registers_has(&frame->registers, index))
            continue;
        struct term term = replay->registers[i];
        if (!values_bind(&replay->values, term, frame->registers.value[index]))
            return REPLAY_REFUTED;
        if (term.symbol == 0 && range_contains(frame->code->module->module->range, term.offset))
            verdict = REPLAY_SUPPORTED;
    }
    struct range live_stack = {frame->registers.value[X86_RSP],
                               frame->report->crashed_thread->stack_memory.end};
    return values_agree_with(&replay->values, live_stack) ? verdict : REPLAY_REFUTED;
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
    struct replay replay = {0};
    if (!run_path(&replay, frame, path))
        return REPLAY_POSSIBLE;
    enum replay_verdict verdict = bind_registers(&replay, frame);
    for (size_t i = 0; verdict != REPLAY_REFUTED && i < replay.condition_count; i++) {
        if (i >= replay.first_fresh_condition && flags_refute(frame, replay.conditions[i].code))
            return REPLAY_REFUTED;
        enum replay_verdict test = judge_condition(&replay.values, &replay.conditions[i]);
        if (test == REPLAY_REFUTED ||
            (test == REPLAY_CONFIRMED && replay.conditions[i].branch == branch))
            verdict = test;
    }
    return verdict == REPLAY_POSSIBLE ? judge_stores(&replay.values) : verdict;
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
    struct replay replay = {.notes_spills = true};
    struct replay_spills spills = {0};
    if (!run_path(&replay, frame, path) || bind_registers(&replay, frame) == REPLAY_REFUTED)
        return spills;
    for (size_t i = 0; i < replay.spill_count; i++) {
        struct replay_spill *spill = &spills.items[spills.count];
        spill->value = replay.spills[i].value.offset;
        spills.count += values_evaluate(&replay.values, replay.spills[i].address, &spill->address);
    }
    return spills;
}

static bool run_to_call(struct replay *replay, const struct replay_frame *frame,
                        const struct flow_path *path)
{
    if (!run_path(replay, frame, path) || !is_call(&replay->layout) ||
        bind_registers(replay, frame) == REPLAY_REFUTED)
        return false;
    /* A pointer that the path has stored is still there to be read. */
    struct values *values = &replay->values;
    for (size_t i = 0; i < values->store_count; i++) {
        uint64_t address, held;
        if (!values_evaluate(values, values->stores[i].value, &held) &&
            values_evaluate(values, values->stores[i].address, &address) &&
            report_read_memory(frame->report, address, &held, sizeof held))
            values_bind(values, values->stores[i].value, le64toh(held));
    }
    return true;
}

size_t replay_find_callees(const struct replay_frame *frame, const struct flow_path *path,
                           uint64_t *callees, size_t limit)
{
    struct replay replay = {0};
    if (!run_to_call(&replay, frame, path))
        return 0;
    struct term callee = read_destination(&replay);
    return values_evaluate(&replay.values, callee, callees)
               ? 1
               : values_list_table(&replay.values, callee, callees, limit);
}

uint64_t replay_find_forwarding(const struct replay_frame *frame, const struct flow_path *path,
                                uint64_t callee)
{
    enum { JUMP = 4 };
    struct replay replay = {0};
    uint64_t next;
    return run_to_call(&replay, frame, path) && enter(&replay, callee) &&
                   replay.layout.opcode == 0xff && (replay.layout.reg & 7) == JUMP &&
                   values_evaluate(&replay.values, read_destination(&replay), &next)
               ? next
               : 0;
}

struct replay_frame replay_find_frame(const struct flow_code *code, const struct report *report,
                                      const struct frame *frame)
{
    const struct cpu *cpu = report->cpu;
    struct walk_cursor cursor;
    const struct registers *registers = &cursor.frame.registers;
    bool goes_on = walk_begin(&cursor, code->target, &report->crashed_thread->registers);
    for (unsigned i = 0; goes_on && i < WALK_LIMIT; i++, goes_on = walk_step(&cursor)) {
        if (registers->value[cpu->pc] == frame->pc && registers->value[cpu->sp] == frame->sp)
            return (struct replay_frame){code, report, *registers, frame->flags & FRAME_EXACT_PC};
    }
    return (struct replay_frame){code, report};
}
