#include "unwinder/arch/arm_exidx.h"

#include "unwinder/arch/arm_effects.h"

#include <elf.h>

enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1, FINISH = 0xb0 };

/* The opcodes of one function. They are bytes, from the high end of each word. */
struct opcodes {
    const struct walk_target *target;
    uint64_t address, word;
    unsigned bytes_left, words_left;
    bool is_unreadable;
};

static bool is_compact(uint64_t word)
{
    return bits(word, 31, 31);
}

/* Tables point to code and to each other by 31-bit offsets. */
static uint32_t follow(uint64_t address, uint64_t word)
{
    return (uint32_t)(address + (uint64_t)signed_bits(word, 30, 0));
}

/* The address of the last entry that begins at or before the pc, or 0. */
static uint64_t find_entry(const struct walk_target *target, struct range table, uint64_t pc)
{
    uint64_t low = 0, high = range_size(table) / ENTRY_SIZE, word;
    while (low < high) {
        uint64_t middle = (low + high) / 2, entry = table.start + middle * ENTRY_SIZE;
        if (!walk_read_word(target, entry, &word))
            return 0;
        if ((follow(entry, word) & ~(uint32_t)ARM_THUMB_BIT) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? table.start + (low - 1) * ENTRY_SIZE : 0;
}

static bool move_to(struct opcodes *opcodes, uint64_t address)
{
    opcodes->address = address;
    opcodes->is_unreadable |= !walk_read_word(opcodes->target, address, &opcodes->word);
    return !opcodes->is_unreadable;
}

static bool find_opcodes(struct opcodes *opcodes, uint64_t entry)
{
    if (!move_to(opcodes, entry + 4) || opcodes->word == CANNOT_UNWIND ||
        (!is_compact(opcodes->word) && !move_to(opcodes, follow(entry + 4, opcodes->word))))
        return false;
    opcodes->bytes_left = 3;
    if (!is_compact(opcodes->word)) {
        /* The word names a personality routine. Those of all compilers go on in the same way. */
        move_to(opcodes, opcodes->address + 4);
        opcodes->words_left = bits(opcodes->word, 31, 24);
        return true;
    }
    unsigned routine = bits(opcodes->word, 30, 24);
    if (routine > 0) {
        opcodes->bytes_left = 2;
        opcodes->words_left = bits(opcodes->word, 23, 16);
    }
    return routine <= 2;
}

static unsigned next_byte(struct opcodes *opcodes)
{
    if (opcodes->bytes_left == 0) {
        if (opcodes->words_left == 0 || !move_to(opcodes, opcodes->address + 4))
            return FINISH;
        opcodes->words_left--;
        opcodes->bytes_left = 4;
    }
    return opcodes->word >> 8 * --opcodes->bytes_left & 0xff;
}

static uint32_t next_uleb128(struct opcodes *opcodes)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = next_byte(opcodes);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static bool add_to_sp(struct registers *registers, uint32_t amount)
{
    registers->value[ARM_SP] = (uint32_t)(registers->value[ARM_SP] + amount);
    return true;
}

/* An empty list means that the function must not be unwound. */
static bool pop(const struct walk_target *target, struct registers *registers, unsigned list)
{
    uint64_t address = registers->value[ARM_SP];
    add_to_sp(registers, arm_list_size(list));
    for (unsigned left = list; left != 0; left &= left - 1, address += 4)
        if (!walk_load_register(target, address, registers, (unsigned)__builtin_ctz(left)))
            return false;
    return list != 0;
}

/* Floating-point registers are only stepped over. The older way to save them adds a word. */
static bool skip_doubles(struct opcodes *opcodes, unsigned opcode, struct registers *registers)
{
    bool has_range = opcode == 0xb3 || opcode == 0xc8 || opcode == 0xc9;
    if (!has_range && opcode >> 3 != 0xb8 >> 3 && opcode >> 3 != 0xd0 >> 3)
        return false;
    unsigned count = 1 + (has_range ? bits(next_byte(opcodes), 3, 0) : bits(opcode, 2, 0));
    return add_to_sp(registers, 8 * count + (opcode < 0xc0 ? 4 : 0));
}

static bool execute(struct opcodes *opcodes, unsigned opcode, struct registers *registers)
{
    unsigned low = bits(opcode, 3, 0), distance = 4 * bits(opcode, 5, 0) + 4;
    if (opcode < 0x80)
        return add_to_sp(registers, opcode < 0x40 ? distance : -distance);
    if (opcode < 0x90)
        return pop(opcodes->target, registers, low << 12 | next_byte(opcodes) << 4);
    if (opcode < 0xa0) {
        registers->value[ARM_SP] = registers->value[low];
        return registers_has(registers, low);
    }
    if (opcode < 0xb0)
        return pop(opcodes->target, registers,
                   (unsigned)REGISTER_SPAN(4, 4 + low % 8) | low / 8 << ARM_LR);
    if (opcode == 0xb1)
        return pop(opcodes->target, registers, bits(next_byte(opcodes), 3, 0));
    if (opcode == 0xb2)
        return add_to_sp(registers, 0x204 + 4 * next_uleb128(opcodes));
    return skip_doubles(opcodes, opcode, registers);
}

enum step_result exidx_step(const struct walk_target *target, const struct walk_frame *callee,
                            struct walk_frame *caller)
{
    struct frame frame = walk_frame_describe(target->cpu, callee);
    uint64_t pc = frame_lookup_address(&frame);
    struct opcodes opcodes = {target};
    struct range table;
    if (!target->accessors->find_segment ||
        !target->accessors->find_segment(target->context, pc, PT_ARM_EXIDX, &table))
        return STEP_NONE;
    uint64_t entry = find_entry(target, table, pc);
    if (!entry || !find_opcodes(&opcodes, entry))
        return STEP_NONE;

    struct registers registers = callee->registers;
    registers_forget(&registers, ARM_PC);
    for (unsigned opcode; (opcode = next_byte(&opcodes)) != FINISH;)
        if (!execute(&opcodes, opcode, &registers))
            return STEP_NONE;
    if (!registers_has(&registers, ARM_PC) && registers_has(&registers, ARM_LR))
        registers_set(&registers, ARM_PC, registers.value[ARM_LR]);
    if (opcodes.is_unreadable || !registers_has(&registers, ARM_PC))
        return STEP_NONE;
    registers.known &= target->cpu->rules->preserved | 1U << ARM_SP | 1U << ARM_PC;
    caller->registers = registers;
    return STEP_CALLER;
}
