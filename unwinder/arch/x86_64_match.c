/* Picks out the instructions with which compilers make frames, undo them and pass control. */
#include "unwinder/arch/x86_64.h"
#include "unwinder/arch/x86_64_layout.h"

static unsigned register_index(unsigned machine_number)
{
    static const uint8_t low[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                  X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    if (machine_number >= X86_BASE_RIP)
        return REGISTER_UNKNOWN;
    return machine_number < 8 ? low[machine_number] : machine_number;
}

static bool is_stack_register(unsigned index)
{
    return index == X86_RSP || index == X86_RBP;
}

/* r10 holds the caller's sp in a function that realigns its stack. */
static bool is_saved_in_frames(unsigned index)
{
    return index < X86_RIP && ((X86_PRESERVED | 1 << X86_R10 | 1 << X86_RSP) >> index & 1);
}

static void push(struct instruction *instruction, unsigned index)
{
    instruction_add_effect(instruction, EFFECT_STORE, index, X86_RSP, -8);
    instruction_add_effect(instruction, EFFECT_SET, X86_RSP, X86_RSP, -8);
}

static void pop(struct instruction *instruction, unsigned index)
{
    instruction_add_effect(instruction, EFFECT_SET, X86_RSP, X86_RSP, 8);
    instruction_add_effect(instruction, EFFECT_LOAD, index, X86_RSP, -8);
}

/* Other registers are written in too many ways to follow, so only a slot at a fixed address gives a
 * destination. */
static void match_indirect(const struct x86_layout *layout, uint64_t next,
                           struct instruction *instruction)
{
    enum { CALL = 2, JUMP = 4, PUSH = 6 };
    unsigned operation = layout->reg & 7;
    if (operation == PUSH)
        push(instruction, REGISTER_UNKNOWN);
    if (operation != CALL && operation != JUMP)
        return;
    instruction_set_flow(instruction, operation == CALL ? FLOW_CALL : FLOW_JUMP, EFFECT_LOAD,
                         layout->rm == X86_BASE_RIP ? REGISTER_NONE : REGISTER_UNKNOWN,
                         (int64_t)(next + (uint64_t)layout->displacement));
}

static enum flow direct_flow(unsigned opcode)
{
    if ((opcode & ~0xfU) == 0x70 || (opcode & ~0xfU) == X86_ESCAPED + 0x80 ||
        (opcode & ~3U) == 0xe0)
        return FLOW_BRANCH;
    if (opcode == 0xe9 || opcode == 0xeb)
        return FLOW_JUMP;
    return opcode == 0xe8 ? FLOW_CALL : FLOW_NEXT;
}

static void match_flow(const struct x86_layout *layout, uint64_t next,
                       struct instruction *instruction)
{
    switch (layout->opcode) {
    case 0xc2:
    case 0xc3: /* ret */
        instruction_set_flow(instruction, FLOW_RETURN, EFFECT_LOAD, X86_RSP, 0);
        instruction_add_effect(instruction, EFFECT_SET, X86_RSP, X86_RSP, 8);
        break;
    case 0xcc:               /* int3 */
    case X86_ESCAPED + 0x0b: /* ud2 */
    case X86_ESCAPED + 0xb9: /* ud1 */
        instruction->flow = FLOW_TRAP;
        break;
    case 0xf4:
        instruction->flow = FLOW_HALT;
        break;
    case 0xff:
        match_indirect(layout, next, instruction);
        break;
    default:
        instruction_set_flow(instruction, direct_flow(layout->opcode), EFFECT_SET, REGISTER_NONE,
                             (int64_t)(next + (uint64_t)layout->immediate));
    }
}

static void match_push_or_pop(const struct x86_layout *layout, struct instruction *instruction)
{
    unsigned opcode = layout->opcode;
    if ((opcode & ~7U) == 0x50) {
        push(instruction, register_index(layout->opcode_register));
    } else if ((opcode & ~7U) == 0x58) {
        pop(instruction, register_index(layout->opcode_register));
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c) {
        push(instruction, REGISTER_UNKNOWN);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop(instruction, REGISTER_UNKNOWN);
    } else if (opcode == 0xc9) { /* leave */
        instruction_add_effect(instruction, EFFECT_SET, X86_RSP, X86_RBP, 0);
        pop(instruction, X86_RBP);
    }
}

static void match_copy(struct instruction *instruction, unsigned to, unsigned from, int64_t offset)
{
    if (is_stack_register(to) || from == X86_RSP)
        instruction_add_effect(instruction, EFFECT_SET, to, from, offset);
}

static void match_move(const struct x86_layout *layout, struct instruction *instruction)
{
    unsigned reg = register_index(layout->reg), rm = register_index(layout->rm);
    bool is_store = layout->opcode == 0x89;
    if (!layout->is_memory)
        match_copy(instruction, is_store ? rm : reg, is_store ? reg : rm, 0);
    else if (is_stack_register(rm) && is_saved_in_frames(reg))
        instruction_add_effect(instruction, is_store ? EFFECT_STORE : EFFECT_LOAD, reg, rm,
                               layout->displacement);
    else if (!is_store)
        match_copy(instruction, reg, REGISTER_UNKNOWN, 0);
}

static void match_constant_arithmetic(const struct x86_layout *layout,
                                      struct instruction *instruction)
{
    enum { ADD = 0, SUB = 5, CMP = 7 };
    unsigned operation = layout->reg & 7, rm = register_index(layout->rm);
    if (layout->is_memory || operation == CMP || (!is_stack_register(rm) && rm != X86_R11))
        return;
    instruction_add_effect(instruction, EFFECT_SET, rm,
                           operation == ADD || operation == SUB ? rm : REGISTER_UNKNOWN,
                           operation == SUB ? -layout->immediate : layout->immediate);
}

static void match_wide(const struct x86_layout *layout, struct instruction *instruction)
{
    unsigned reg = register_index(layout->reg), rm = register_index(layout->rm);
    switch (layout->opcode) {
    case 0x89:
    case 0x8b:
        match_move(layout, instruction);
        break;
    case 0x8d: /* lea */
        match_copy(instruction, reg, rm, layout->displacement);
        break;
    case 0x81:
    case 0x83:
        match_constant_arithmetic(layout, instruction);
        break;
    case 0x01:
    case 0x21:
    case 0x29: /* add, and, sub of a register */
        if (!layout->is_memory)
            match_copy(instruction, rm, REGISTER_UNKNOWN, 0);
        break;
    case 0x03:
    case 0x2b:
        match_copy(instruction, reg, REGISTER_UNKNOWN, 0);
        break;
    case 0x39: /* A loop that probes a large frame page by page runs until rsp equals r11. */
        if (!layout->is_memory && rm == X86_RSP)
            match_copy(instruction, X86_RSP, reg == X86_R11 ? X86_R11 : REGISTER_UNKNOWN, 0);
        break;
    default:
        break;
    }
}

bool x86_64_decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    (void)cpu;
    struct x86_layout layout;
    if (!x86_64_split(bytes, size, &layout))
        return false;
    instruction->size = layout.size;
    match_flow(&layout, address + layout.size, instruction);
    match_push_or_pop(&layout, instruction);
    if (layout.is_wide)
        match_wide(&layout, instruction);
    return true;
}
