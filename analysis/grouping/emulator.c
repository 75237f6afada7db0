#include "analysis/grouping/emulator.h"

#include "base/macros.h"
#include "unwinder/methods/code.h"

#include <elf.h>
#include <string.h>

enum { WORD = 8, VECTOR = 16, ENTRY_RUN_LIMIT = 16, EVERY_REGISTER = 0xffff };
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };

static struct term add(struct term term, int64_t offset)
{
    return (struct term){term.symbol, term.offset + (uint64_t)offset};
}

static struct term constant(int64_t value)
{
    return (struct term){0, (uint64_t)value};
}

static void forget_registers(struct emulator *emulator, unsigned mask)
{
    for (unsigned i = 0; i < EMULATOR_REGISTER_COUNT; i++) {
        if (mask >> i & 1)
            emulator->registers[i] = values_make_unknown(&emulator->values);
    }
}

static void set_flags(struct emulator *emulator, struct comparison flags)
{
    emulator->flags = flags;
    emulator->first_fresh_condition = emulator->condition_count;
}

/* A layout leaves out the SIB byte. This finds it after an opcode of one byte, and no prefix but
 * NOTRACK and REX. */
static struct term indexed_address(struct emulator *emulator)
{
    enum { NOTRACK = 0x3e, REX = 0x40, REX_B = 1, REX_X = 2 };
    const uint8_t *at = emulator->bytes + (*emulator->bytes == NOTRACK);
    unsigned rex = (*at & 0xf0) == REX ? *at++ : 0;
    if (*at != emulator->layout.opcode)
        return values_make_unknown(&emulator->values);
    unsigned mode = at[1] >> 6, sib = at[2];
    unsigned base = (sib & 7) | (rex & REX_B ? 8 : 0),
             index = (sib >> 3 & 7) | (rex & REX_X ? 8 : 0);
    struct term start = mode == 0 && (base & 7) == RBP ? constant(0) : emulator->registers[base];
    start = add(start, emulator->layout.displacement);
    return index == RSP ? start
                        : values_make_sum(&emulator->values, start, emulator->registers[index],
                                          1U << (sib >> 6));
}

static struct term operand_address(struct emulator *emulator)
{
    const struct x86_layout *layout = &emulator->layout;
    if (layout->rm == X86_BASE_COMPLEX)
        return indexed_address(emulator);
    return add(layout->rm == X86_BASE_RIP ? constant((int64_t)emulator->end)
                                          : emulator->registers[layout->rm],
               layout->displacement);
}

/* Byte registers 4 to 7 are either of two, by a prefix. */
static struct term read_register(struct emulator *emulator, unsigned number, unsigned size)
{
    return size == 1 && number >= RSP && number <= RDI ? values_make_unknown(&emulator->values)
                                                       : emulator->registers[number];
}

static struct term read_operand(struct emulator *emulator, unsigned size)
{
    return emulator->layout.is_memory
               ? values_load(&emulator->values, operand_address(emulator), size)
               : read_register(emulator, emulator->layout.rm, size);
}

/* Writing half of a register clears the other half. */
static void write_register(struct emulator *emulator, unsigned number, struct term value)
{
    unsigned load_size = emulator->values.symbols[value.symbol].load_size;
    if (emulator->layout.is_wide || (load_size > 0 && load_size < WORD && value.offset == 0))
        emulator->registers[number] = value;
    else if (value.symbol == 0)
        emulator->registers[number] = constant((uint32_t)value.offset);
    else
        forget_registers(emulator, 1U << number);
}

static void write_operand(struct emulator *emulator, unsigned size, struct term value)
{
    if (!emulator->layout.is_memory)
        write_register(emulator, emulator->layout.rm, value);
    else if (emulator->layout.rm == X86_BASE_COMPLEX)
        values_forget_memory(&emulator->values);
    else
        values_store(&emulator->values, operand_address(emulator), size, value);
}

static void push(struct emulator *emulator, struct term value)
{
    emulator->registers[RSP] = add(emulator->registers[RSP], -WORD);
    values_store(&emulator->values, emulator->registers[RSP], WORD, value);
}

/* These leave the flags alone. */
static bool run_move(struct emulator *emulator, unsigned size)
{
    const struct x86_layout *layout = &emulator->layout;
    unsigned opcode = layout->opcode;
    if (opcode == 0x89)
        write_operand(emulator, size, emulator->registers[layout->reg]);
    else if (opcode == 0x8b)
        write_register(emulator, layout->reg, read_operand(emulator, size));
    else if (opcode == 0x8d) /* lea */
        write_register(emulator, layout->reg, operand_address(emulator));
    else if (opcode == 0xc7 && layout->reg == 0)
        write_operand(emulator, size, constant(layout->immediate));
    else if ((opcode & ~7U) == 0xb8)
        write_register(emulator, layout->opcode_register, constant(layout->immediate));
    else if ((opcode & ~7U) == 0x50)
        push(emulator, emulator->registers[layout->opcode_register]);
    else if (opcode == X86_ESCAPED + 0xb6 && layout->is_memory) /* movzx */
        write_register(emulator, layout->reg, read_operand(emulator, 1));
    else
        return (opcode == 0x90 && layout->opcode_register == RAX) || opcode == X86_ESCAPED + 0x1e ||
               opcode == X86_ESCAPED + 0x1f; /* endbr64, nop */
    return true;
}

static bool run_comparison(struct emulator *emulator, unsigned full_size)
{
    enum { CMP = 7 };
    const struct x86_layout *layout = &emulator->layout;
    unsigned pair = layout->opcode & ~1U, size = layout->opcode & 1 ? full_size : 1;
    struct term other = constant(layout->immediate);
    if (pair == 0x38 || pair == 0x3a)
        other = read_register(emulator, layout->reg, size);
    if (pair == 0x3a)
        set_flags(emulator, (struct comparison){other, read_operand(emulator, size), size});
    else if (pair == 0x3c)
        set_flags(emulator, (struct comparison){emulator->registers[RAX], other, size});
    else if (pair == 0x38 || ((pair == 0x80 || pair == 0x82) && (layout->reg & 7) == CMP) ||
             (pair == 0x84 && !layout->is_memory && layout->reg == layout->rm)) /* test */
        set_flags(emulator, (struct comparison){read_operand(emulator, size), other, size});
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

static void run_other(struct emulator *emulator)
{
    const struct x86_layout *layout = &emulator->layout;
    unsigned written = find_written_registers(layout);
    if (written == EVERY_REGISTER)
        values_forget_memory(&emulator->values);
    else if (layout->is_memory)
        write_operand(emulator, layout->opcode >= X86_ESCAPED ? VECTOR : WORD,
                      values_make_unknown(&emulator->values));
    forget_registers(emulator, written);
    set_flags(emulator, (struct comparison){0});
}

static bool run_arithmetic(struct emulator *emulator)
{
    enum { ADD = 0, SUB = 5 };
    const struct x86_layout *layout = &emulator->layout;
    if (layout->is_memory)
        return false;
    struct term *result = &emulator->registers[layout->rm];
    if (layout->opcode == 0x31 && layout->reg == layout->rm) /* xor */
        *result = constant(0);
    else if (layout->opcode == 0x01 && layout->is_wide)
        *result = values_make_sum(&emulator->values, *result, emulator->registers[layout->reg], 1);
    else if ((layout->opcode & ~2U) == 0x81 && layout->is_wide &&
             (layout->reg == ADD || layout->reg == SUB))
        *result = add(*result, layout->reg == ADD ? layout->immediate : -layout->immediate);
    else
        return false;
    set_flags(emulator, (struct comparison){0});
    return true;
}

static bool fetch(struct emulator *emulator, uint64_t address, bool *is_short)
{
    size_t size;
    const uint8_t *bytes = stored_module_code(emulator->values.code->module, address, &size);
    if (!bytes || !x86_64_split(bytes, size, &emulator->layout))
        return false;
    emulator->bytes = bytes;
    emulator->end = address + emulator->layout.size;
    *is_short = memchr(bytes, 0x66, MIN(emulator->layout.size, 2)) &&
                emulator->layout.opcode != X86_ESCAPED + 0x1f;
    return true;
}

/* For an instruction that goes straight on. */
static void run_plain(struct emulator *emulator, bool is_short)
{
    unsigned size = emulator->layout.is_wide ? WORD : 4;
    if (is_short ||
        (!run_move(emulator, size) && !run_comparison(emulator, size) && !run_arithmetic(emulator)))
        run_other(emulator);
}

bool emulator_enter(struct emulator *emulator, uint64_t address)
{
    push(emulator, values_make_unknown(&emulator->values));
    struct code_window window = {0};
    struct instruction next;
    bool is_short;
    for (unsigned i = 0; i < ENTRY_RUN_LIMIT && fetch(emulator, address, &is_short) &&
                         code_decode(emulator->values.code->target, &window, address, &next);
         i++, address = emulator->end) {
        if (next.flow != FLOW_NEXT)
            return true;
        run_plain(emulator, is_short);
    }
    return false;
}

struct term emulator_read_destination(struct emulator *emulator)
{
    return emulator->layout.opcode == 0xff
               ? read_operand(emulator, WORD)
               : constant((int64_t)emulator->end + emulator->layout.immediate);
}

/* The callee runs in a copy, since all but its spills is forgotten. */
static void note_spills(struct emulator *emulator)
{
    struct emulator callee = *emulator;
    struct term sp = emulator->registers[RSP];
    uint64_t entry;
    emulator->spill_count = 0;
    if (!values_evaluate(&callee.values, emulator_read_destination(&callee), &entry))
        return;
    emulator_enter(&callee, entry);
    for (size_t i = 0; i < callee.values.store_count; i++) {
        const struct values_store *store = &callee.values.stores[i];
        if (store->value.symbol == 0 && store->address.symbol == sp.symbol &&
            (int64_t)(store->address.offset - sp.offset) < 0 &&
            emulator->spill_count < EMULATOR_SPILL_LIMIT)
            emulator->spills[emulator->spill_count++] = *store;
    }
}

bool emulator_is_at_call(const struct emulator *emulator)
{
    enum { CALL = 2 };
    const struct x86_layout *layout = &emulator->layout;
    return layout->opcode == 0xe8 || (layout->opcode == 0xff && (layout->reg & 7) == CALL);
}

static bool run_instruction(struct emulator *emulator, uint64_t address, uint64_t next)
{
    const struct x86_layout *layout = &emulator->layout;
    bool is_short;
    if (!fetch(emulator, address, &is_short))
        return false;
    unsigned opcode = layout->opcode;
    if ((opcode & ~0xfU) == 0x70 || (opcode & ~0xfU) == X86_ESCAPED + 0x80) {
        emulator->conditions[emulator->condition_count++] =
            (struct condition){emulator->flags, address, (opcode & 0xf) ^ (next == emulator->end)};
    } else if (emulator_is_at_call(emulator)) {
        if (emulator->notes_spills)
            note_spills(emulator);
        forget_registers(emulator, EMULATOR_SCRATCH);
        values_forget_memory(&emulator->values);
        set_flags(emulator, (struct comparison){0});
    } else if (opcode != 0xe9 && opcode != 0xeb) {
        run_plain(emulator, is_short);
    }
    return true;
}

bool emulator_run(struct emulator *emulator, const struct flow_code *code,
                  const struct report *report, const struct flow_path *path)
{
    emulator->values.code = code;
    emulator->values.report = report;
    if (report->cpu->elf_machine != EM_X86_64 || path->count == 0)
        return false;
    forget_registers(emulator, EVERY_REGISTER);
    for (size_t i = 0; i + 1 < path->count; i++) {
        if (!run_instruction(emulator, path->addresses[i], path->addresses[i + 1]))
            return false;
    }
    return fetch(emulator, path->addresses[path->count - 1], &(bool){0});
}
