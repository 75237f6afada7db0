#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/risc.h"

#include <elf.h>

/* The pc takes the place of x0, which is always zero. */
enum { PC, RA, SP, S0 = 8, S1, S2 = 18, S11 = 27 };

/* clang-format off */
#define X(n, name) {name, n, n, 8 + 8 * (n), 8}
static const struct cpu_register registers[] = {
    {"pc", -1, 0, 8, 8}, X(1, "ra"), X(2, "sp"), X(3, "gp"), X(4, "tp"), X(5, "t0"), X(6, "t1"),
    X(7, "t2"), X(8, "s0"), X(9, "s1"), X(10, "a0"), X(11, "a1"), X(12, "a2"), X(13, "a3"),
    X(14, "a4"), X(15, "a5"), X(16, "a6"), X(17, "a7"), X(18, "s2"), X(19, "s3"), X(20, "s4"),
    X(21, "s5"), X(22, "s6"), X(23, "s7"), X(24, "s8"), X(25, "s9"), X(26, "s10"), X(27, "s11"),
    X(28, "t3"), X(29, "t4"), X(30, "t5"), X(31, "t6"),
};

enum opcode {
    OP_LOAD = 0x03, OP_IMMEDIATE = 0x13, OP_AUIPC = 0x17, OP_IMMEDIATE_32 = 0x1b, OP_STORE = 0x23,
    OP_ATOMIC = 0x2f, OP_REGISTER = 0x33, OP_LUI = 0x37, OP_REGISTER_32 = 0x3b, OP_BRANCH = 0x63,
    OP_JALR = 0x67, OP_JAL = 0x6f, OP_SYSTEM = 0x73,
};
/* clang-format on */

static const uint32_t li_a7_exit = 0x05d00893, li_a7_rt_sigreturn = 0x08b00893, ecall = 0x73;

/* The register named by the five bits from `low` up. */
static unsigned register_at(uint32_t code, unsigned low)
{
    unsigned number = bits(code, low + 4, low);
    return number == 0 ? REGISTER_NONE : number;
}

/* Immediates are scattered: moves bits `high` to `low` so that they start at bit `to`. */
static unsigned move(uint32_t code, unsigned high, unsigned low, unsigned to)
{
    return bits(code, high, low) << to;
}

static void jump_to_register(struct instruction *instruction, unsigned link, unsigned base,
                             int64_t offset)
{
    enum flow flow = link == RA ? FLOW_CALL : base == RA ? FLOW_RETURN : FLOW_JUMP;
    instruction_set_flow(instruction, flow, EFFECT_SET, base, offset);
    if (link != RA)
        risc_clobber(instruction, link);
}

static void decode_jal(uint32_t code, uint64_t address, struct instruction *instruction)
{
    unsigned link = register_at(code, 7);
    unsigned distance = move(code, 31, 31, 20) | move(code, 30, 21, 1) | move(code, 20, 20, 11) |
                        move(code, 19, 12, 12);
    risc_flow_relative(instruction, link == RA ? FLOW_CALL : FLOW_JUMP, address,
                       sign_extend(distance, 21));
    if (link != RA)
        risc_clobber(instruction, link);
}

static void decode_branch(uint32_t code, uint64_t address, struct instruction *instruction)
{
    unsigned distance = move(code, 31, 31, 12) | move(code, 30, 25, 5) | move(code, 11, 8, 1) |
                        move(code, 7, 7, 11);
    risc_flow_relative(instruction, FLOW_BRANCH, address, sign_extend(distance, 13));
}

static void add_registers(struct instruction *instruction, enum effect_kind kind, unsigned to,
                          unsigned first, unsigned second)
{
    if (second == REGISTER_NONE)
        risc_add_effect(instruction, EFFECT_SET, to, first, 0);
    else
        risc_add_effect(instruction, kind, to, first, second);
}

static bool writes_register(enum opcode opcode)
{
    return opcode == OP_LOAD || opcode == OP_IMMEDIATE || opcode == OP_IMMEDIATE_32 ||
           opcode == OP_ATOMIC || opcode == OP_REGISTER || opcode == OP_REGISTER_32 ||
           opcode == OP_SYSTEM;
}

static void decode_full(uint32_t code, uint64_t address, struct instruction *instruction)
{
    static const uint32_t ebreak = 0x00100073, unimp = 0xc0001073;
    enum opcode opcode = bits(code, 6, 0);
    unsigned to = register_at(code, 7), first = register_at(code, 15);
    unsigned second = register_at(code, 20), function = bits(code, 14, 12);
    int64_t immediate = signed_bits(code, 31, 20), upper = (int32_t)(code & 0xfffff000);

    if (opcode == OP_JAL)
        decode_jal(code, address, instruction);
    else if (opcode == OP_JALR)
        jump_to_register(instruction, to, first, immediate);
    else if (opcode == OP_BRANCH)
        decode_branch(code, address, instruction);
    else if (code == ebreak || code == unimp)
        instruction->flow = FLOW_TRAP;
    else if (opcode == OP_LUI || opcode == OP_AUIPC)
        risc_add_effect(instruction, EFFECT_SET, to, REGISTER_NONE,
                        (int64_t)((uint64_t)upper + (opcode == OP_AUIPC ? address : 0)));
    else if ((opcode == OP_IMMEDIATE || opcode == OP_IMMEDIATE_32) && function == 0) /* addi */
        risc_add_effect(instruction, EFFECT_SET, to, first, immediate);
    else if (opcode == OP_LOAD && function == 3) /* ld */
        risc_add_effect(instruction, EFFECT_LOAD, to, first, immediate);
    else if (opcode == OP_STORE && function == 3) /* sd */
        risc_add_effect(instruction, EFFECT_STORE, second, first,
                        signed_bits(code, 31, 25) * 32 + bits(code, 11, 7));
    else if ((code & 0xbe00707f) == OP_REGISTER) /* add, sub */
        add_registers(instruction, bits(code, 30, 30) ? EFFECT_SUBTRACT : EFFECT_ADD, to, first,
                      second);
    else if (writes_register(opcode))
        risc_clobber(instruction, to);
}

/* The compressed instructions come in three quadrants, each of eight functions. */

static void decode_quadrant_0(uint32_t code, struct instruction *instruction)
{
    unsigned function = bits(code, 15, 13), reg = S0 + bits(code, 4, 2);
    if (code == 0) /* c.unimp */
        instruction->flow = FLOW_TRAP;
    else if (function == 0) /* c.addi4spn */
        risc_add_effect(instruction, EFFECT_SET, reg, SP,
                        move(code, 12, 11, 4) | move(code, 10, 7, 6) | move(code, 6, 6, 2) |
                            move(code, 5, 5, 3));
    else if (function == 2) /* c.lw */
        risc_clobber(instruction, reg);
    else if (function == 3 || function == 7) /* c.ld, c.sd */
        risc_add_effect(instruction, function == 3 ? EFFECT_LOAD : EFFECT_STORE, reg,
                        S0 + bits(code, 9, 7), move(code, 12, 10, 3) | move(code, 6, 5, 6));
}

static void decode_compressed_jump(uint32_t code, uint64_t address, struct instruction *instruction)
{
    unsigned far = move(code, 12, 12, 11) | move(code, 11, 11, 4) | move(code, 10, 9, 8) |
                   move(code, 8, 8, 10) | move(code, 7, 7, 6) | move(code, 6, 6, 7) |
                   move(code, 5, 3, 1) | move(code, 2, 2, 5);
    unsigned near = move(code, 12, 12, 8) | move(code, 11, 10, 3) | move(code, 6, 5, 6) |
                    move(code, 4, 3, 1) | move(code, 2, 2, 5);
    if (bits(code, 15, 13) == 5) /* c.j */
        risc_flow_relative(instruction, FLOW_JUMP, address, sign_extend(far, 12));
    else /* c.beqz, c.bnez */
        risc_flow_relative(instruction, FLOW_BRANCH, address, sign_extend(near, 9));
}

static void decode_quadrant_1(uint32_t code, uint64_t address, struct instruction *instruction)
{
    unsigned function = bits(code, 15, 13), reg = register_at(code, 7);
    int64_t immediate = sign_extend(move(code, 12, 12, 5) | bits(code, 6, 2), 6);
    unsigned frame_size = move(code, 12, 12, 9) | move(code, 6, 6, 4) | move(code, 5, 5, 6) |
                          move(code, 4, 3, 7) | move(code, 2, 2, 5);
    if (function <= 2) /* c.addi, c.addiw, c.li */
        risc_add_effect(instruction, EFFECT_SET, reg, function == 2 ? REGISTER_NONE : reg,
                        immediate);
    else if (function == 3 && reg == SP) /* c.addi16sp */
        risc_add_effect(instruction, EFFECT_SET, SP, SP, sign_extend(frame_size, 10));
    else if (function == 3) /* c.lui */
        risc_add_effect(instruction, EFFECT_SET, reg, REGISTER_NONE, immediate * 4096);
    else if (function == 4)
        risc_clobber(instruction, S0 + bits(code, 9, 7));
    else
        decode_compressed_jump(code, address, instruction);
}

static void decode_quadrant_2(uint32_t code, struct instruction *instruction)
{
    unsigned function = bits(code, 15, 13), reg = register_at(code, 7);
    unsigned second = register_at(code, 2);
    bool variant = bits(code, 12, 12);
    if (function == 0 || function == 2) /* c.slli, c.lwsp */
        risc_clobber(instruction, reg);
    else if (function == 3) /* c.ldsp */
        risc_add_effect(instruction, EFFECT_LOAD, reg, SP,
                        move(code, 12, 12, 5) | move(code, 6, 5, 3) | move(code, 4, 2, 6));
    else if (function == 7) /* c.sdsp */
        risc_add_effect(instruction, EFFECT_STORE, second, SP,
                        move(code, 12, 10, 3) | move(code, 9, 7, 6));
    else if (function != 4)
        return;
    else if (second != REGISTER_NONE && variant) /* c.add */
        risc_add_effect(instruction, EFFECT_ADD, reg, reg, second);
    else if (second != REGISTER_NONE) /* c.mv */
        risc_add_effect(instruction, EFFECT_SET, reg, second, 0);
    else if (reg != REGISTER_NONE) /* c.jalr, c.jr */
        jump_to_register(instruction, variant ? RA : REGISTER_NONE, reg, 0);
    else /* c.ebreak */
        instruction->flow = FLOW_TRAP;
}

static bool decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    if (size < 2 || address % 2 != 0)
        return false;
    unsigned quadrant = bits(bytes[0], 1, 0);
    instruction->size = quadrant == 3 ? 4 : 2;
    if (size < instruction->size)
        return false;
    uint32_t code = (uint32_t)bytes_load(bytes, instruction->size, cpu->big_endian);
    if (quadrant == 0)
        decode_quadrant_0(code, instruction);
    else if (quadrant == 1)
        decode_quadrant_1(code, address, instruction);
    else if (quadrant == 2)
        decode_quadrant_2(code, instruction);
    else if (code == li_a7_exit && size >= 8 && bytes_load(bytes + 4, 4, cpu->big_endian) == ecall)
        instruction->flow = FLOW_HALT;
    else
        decode_full(code, address, instruction);
    return true;
}

static enum step_result step_signal(const struct walk_target *target,
                                    const struct walk_frame *callee, struct walk_frame *caller)
{
    enum { SIGINFO_SIZE = 128, REGISTERS_IN_UCONTEXT = 176 };
    return risc_step_signal(target, callee, li_a7_rt_sigreturn, ecall,
                            SIGINFO_SIZE + REGISTERS_IN_UCONTEXT, caller);
}

/* The frame pointer is the caller's sp, and the record lies just below it. */
static enum step_result step_frame_pointer(const struct walk_target *target,
                                           const struct walk_frame *callee,
                                           struct walk_frame *caller)
{
    uint64_t frame = callee->registers.value[S0];
    if (!risc_load_frame_record(target, callee, frame - 16, caller))
        return STEP_NONE;
    registers_set(&caller->registers, SP, frame);
    return STEP_CALLER;
}

static const struct cpu_rules rules = {
    .preserved = REGISTER_SPAN(S0, S1) | REGISTER_SPAN(S2, S11),
    .frame_pointer = S0,
    .link_register = RA,
    .stack_alignment = 16,
    .call_sizes = {4, 2},
    .decode = decode,
    .step_signal = step_signal,
    .step_frame_pointer = step_frame_pointer,
};

const struct cpu cpu_riscv64 = {
    .name = "riscv64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .registers = registers,
    .register_count = COUNT(registers),
    .pc = PC,
    .sp = SP,
    .syscall_arguments = {10, 11, 12},
    .minidump = {.architecture = 0x8006, .context_size = 528, .flags_size = 4, .flags = 0x08000001},
    .rules = &rules,
};
