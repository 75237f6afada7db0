/* PowerPC, of 32 bits and of 64 in both byte orders. */
#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/risc.h"

#include <elf.h>

enum { SP = 1, R30 = 30, R31, PC, MSR, CR, XER, LR, CTR };

/* A context record is a row of words: flags, pc, msr, r0 to r31, cr, xer, lr and ctr. */
/* clang-format off */
#define R(n, w) {"r" #n, n, n, (3 + (n)) * (w), w}
#define REGISTERS(w) {                                                                             \
    R(0, w), R(1, w), R(2, w), R(3, w), R(4, w), R(5, w), R(6, w), R(7, w), R(8, w), R(9, w),      \
    R(10, w), R(11, w), R(12, w), R(13, w), R(14, w), R(15, w), R(16, w), R(17, w), R(18, w),      \
    R(19, w), R(20, w), R(21, w), R(22, w), R(23, w), R(24, w), R(25, w), R(26, w), R(27, w),      \
    R(28, w), R(29, w), R(30, w), R(31, w), {"pc", -1, 32, w, w}, {"msr", -1, 33, 2 * (w), w},     \
    {"cr", -1, 38, 35 * (w), w}, {"xer", -1, 37, 36 * (w), w}, {"lr", 65, 36, 37 * (w), w},        \
    {"ctr", 66, 35, 38 * (w), w}}

enum opcode {
    OP_ILLEGAL = 0, OP_MULLI = 7, OP_SUBFIC, OP_ADDIC = 12, OP_ADDIC_RECORD, OP_ADDI, OP_ADDIS,
    OP_BC, OP_B = 18, OP_TO_REGISTER, OP_RLWIMI, OP_ORI = 24, OP_ROTATE_64 = 30, OP_EXTENDED,
    OP_LWZ, OP_LWZU, OP_STW = 36, OP_STWU, OP_LMW = 46, OP_STMW, OP_STFDU = 55, OP_LD = 58,
    OP_STD = 62,
};
/* clang-format on */
static const struct cpu_register registers_32[] = REGISTERS(4), registers_64[] = REGISTERS(8);

/* In an address, and in addi, r0 stands for zero. */
static unsigned base_of(uint32_t code)
{
    return bits(code, 20, 16) == 0 ? REGISTER_NONE : bits(code, 20, 16);
}

static enum flow flow_of(uint32_t code, enum flow unconditional)
{
    bool always = bits(code, 31, 26) == OP_B || (bits(code, 25, 21) & 0x14) == 0x14;
    return bits(code, 0, 0) ? FLOW_CALL : always ? unconditional : FLOW_BRANCH;
}

static void decode_branch(uint32_t code, uint64_t address, struct instruction *instruction)
{
    int64_t distance = 4 * signed_bits(code, bits(code, 31, 26) == OP_B ? 25 : 15, 2);
    enum flow flow = flow_of(code, FLOW_JUMP);
    /* A "call" of the next instruction is how position-independent code learns its address. */
    if (flow == FLOW_CALL && distance == 4)
        risc_add_effect(instruction, EFFECT_SET, LR, REGISTER_NONE, (int64_t)(address + 4));
    else
        risc_flow_relative(instruction, flow, bits(code, 1, 1) ? 0 : address, distance);
}

static void decode_branch_to_register(uint32_t code, struct instruction *instruction)
{
    enum { BCLR = 16, BCCTR = 528 };
    if (bits(code, 10, 1) == BCLR)
        instruction_set_flow(instruction, flow_of(code, FLOW_RETURN), EFFECT_SET, LR, 0);
    else if (bits(code, 10, 1) == BCCTR)
        instruction_set_flow(instruction, flow_of(code, FLOW_JUMP), EFFECT_SET, CTR, 0);
}

/* Of the thousand extended operations, these are the usual ones that write an integer register. */
static unsigned extended_result(uint32_t code)
{
    static const uint16_t to_first[] = {8,   9,   10,  11,  19,  20,  21,  23,  40,  73,  75,
                                        84,  87,  104, 136, 138, 200, 202, 233, 235, 279, 339,
                                        341, 343, 457, 459, 489, 491, 532, 534, 790};
    static const uint16_t to_second[] = {24,  26,  27,  28,  51,  58,  60,  115, 124,
                                         181, 183, 284, 316, 412, 444, 476, 536, 539,
                                         792, 794, 824, 826, 827, 922, 954, 986};
    unsigned operation = bits(code, 10, 1);
    for (size_t i = 0; i < COUNT(to_first); i++)
        if (operation == to_first[i])
            return bits(code, 25, 21);
    for (size_t i = 0; i < COUNT(to_second); i++)
        if (operation == to_second[i])
            return bits(code, 20, 16);
    return bits(code, 5, 1) == 15 ? bits(code, 25, 21) : REGISTER_NONE; /* isel */
}

static void decode_extended(uint32_t code, struct instruction *instruction)
{
    enum { TRAP = 4, TRAP_ALWAYS = 31, ADD = 266, MFSPR = 339, OR = 444, MTSPR = 467 };
    enum { SPR_LR = 8 << 5, SPR_CTR = 9 << 5 };
    unsigned operation = bits(code, 10, 1), first = bits(code, 25, 21), second = bits(code, 20, 16);
    unsigned third = bits(code, 15, 11), number = bits(code, 20, 11);
    unsigned special = number == SPR_LR ? LR : number == SPR_CTR ? CTR : REGISTER_NONE;
    if (operation == TRAP && first == TRAP_ALWAYS)
        instruction->flow = FLOW_TRAP;
    else if (operation == MFSPR && special != REGISTER_NONE)
        risc_add_effect(instruction, EFFECT_SET, first, special, 0);
    else if (operation == MTSPR)
        risc_add_effect(instruction, EFFECT_SET, special, first, 0);
    else if (operation == OR && first == third) /* mr */
        risc_add_effect(instruction, EFFECT_SET, second, first, 0);
    else if (operation == ADD)
        risc_add_effect(instruction, EFFECT_ADD, first, second, third);
    else
        risc_clobber(instruction, extended_result(code));
}

static void add_transfer(uint32_t code, bool loads, bool is_word, bool updates, int64_t offset,
                         struct instruction *instruction)
{
    unsigned reg = bits(code, 25, 21), base = base_of(code);
    if (is_word)
        risc_add_effect(instruction, loads ? EFFECT_LOAD : EFFECT_STORE, reg, base, offset);
    else if (loads)
        risc_clobber(instruction, reg);
    if (updates)
        risc_add_effect(instruction, EFFECT_SET, base, base, offset);
}

/* lmw and stmw move every register from one up to r31. The last two are those that find frames. */
static void decode_multiple(uint32_t code, enum effect_kind kind, struct instruction *instruction)
{
    unsigned first = bits(code, 25, 21);
    for (unsigned reg = MAX(first, R30); reg <= R31; reg++)
        risc_add_effect(instruction, kind, reg, base_of(code),
                        signed_bits(code, 15, 0) + 4 * (reg - first));
}

static void decode_transfer(const struct cpu *cpu, uint32_t code, struct instruction *instruction)
{
    enum opcode opcode = bits(code, 31, 26);
    if (opcode == OP_LD || opcode == OP_STD) {
        add_transfer(code, opcode == OP_LD, bits(code, 1, 0) < 2, bits(code, 1, 0) == 1,
                     4 * signed_bits(code, 15, 2), instruction);
    } else if (opcode == OP_LMW || opcode == OP_STMW) {
        decode_multiple(code, opcode == OP_LMW ? EFFECT_LOAD : EFFECT_STORE, instruction);
    } else if (opcode <= OP_STFDU) {
        /* The opcodes run in fours: two sizes, each without and with update; loads, then stores. */
        bool is_word = cpu->word_size == 4 && opcode <= OP_STWU && !(opcode & 2);
        add_transfer(code, opcode < OP_LMW && !(opcode & 4), is_word, opcode & 1,
                     signed_bits(code, 15, 0), instruction);
    }
}

static bool decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    static const uint32_t nop = OP_ORI << 26;
    if (size < 4 || address % 4 != 0)
        return false;
    uint32_t code = (uint32_t)bytes_load(bytes, 4, cpu->big_endian);
    enum opcode opcode = bits(code, 31, 26);
    instruction->size = 4;
    if (opcode == OP_ILLEGAL)
        instruction->flow = FLOW_TRAP;
    else if (opcode == OP_B || opcode == OP_BC)
        decode_branch(code, address, instruction);
    else if (opcode == OP_TO_REGISTER)
        decode_branch_to_register(code, instruction);
    else if (opcode == OP_ADDI || opcode == OP_ADDIS)
        risc_add_effect(instruction, EFFECT_SET, bits(code, 25, 21), base_of(code),
                        signed_bits(code, 15, 0) * (opcode == OP_ADDIS ? 0x10000 : 1));
    else if (opcode == OP_EXTENDED)
        decode_extended(code, instruction);
    else if (opcode >= OP_LWZ)
        decode_transfer(cpu, code, instruction);
    else if (opcode >= OP_RLWIMI && code != nop)
        risc_clobber(instruction, bits(code, 20, 16));
    else if (opcode == OP_MULLI || opcode == OP_SUBFIC || opcode == OP_ADDIC ||
             opcode == OP_ADDIC_RECORD)
        risc_clobber(instruction, bits(code, 25, 21));
    return true;
}

enum { LI_R0_SIGRETURN = 0x38000077, LI_R0_RT_SIGRETURN = 0x380000ac, SC = 0x44000002 };

/* A handler gets one of two kinds of frame, by SA_SIGINFO. Each points to the registers. */
static enum step_result step_signal_32(const struct walk_target *target,
                                       const struct walk_frame *callee, struct walk_frame *caller)
{
    enum { PLAIN_POINTER = 64 + 28, SIGINFO_POINTER = 80 + 128 + 48 };
    const uint64_t *value = callee->registers.value;
    bool plain = risc_code_is(target, value[PC], LI_R0_SIGRETURN, SC);
    uint64_t saved;
    if ((!plain && !risc_code_is(target, value[PC], LI_R0_RT_SIGRETURN, SC)) ||
        !walk_read_word(target, value[SP] + (plain ? PLAIN_POINTER : SIGINFO_POINTER), &saved))
        return STEP_NONE;
    return risc_restore_signal_registers(target, saved, caller);
}

enum { REGISTERS_IN_UCONTEXT = 232 };

/* The word before the registers points to them. */
static bool is_ucontext_64(const struct walk_target *target, uint64_t address)
{
    uint64_t registers = address + REGISTERS_IN_UCONTEXT, pointer;
    return walk_read_word(target, registers - 8, &pointer) && pointer == registers;
}

/* The kernel's trampoline pops a frame to reach the ucontext. qemu-user's leaves that to the
 * system call, and in its older versions the frame is larger. */
static enum step_result step_signal_64(const struct walk_target *target,
                                       const struct walk_frame *callee, struct walk_frame *caller)
{
    enum { ADDI_R1_128 = 0x38210080 };
    uint64_t pc = callee->registers.value[PC], ucontext = callee->registers.value[SP];
    if (risc_code_is(target, pc, ADDI_R1_128, LI_R0_RT_SIGRETURN))
        ucontext += 128;
    else if (!risc_code_is(target, pc, LI_R0_RT_SIGRETURN, SC))
        return STEP_NONE;
    else if (!risc_code_is(target, pc - 4, ADDI_R1_128, LI_R0_RT_SIGRETURN))
        ucontext += is_ucontext_64(target, ucontext + 128) ? 128 : 144;
    return risc_restore_signal_registers(target, ucontext + REGISTERS_IN_UCONTEXT, caller);
}

/* The word at sp is the caller's sp, and a function keeps its return address in the caller's frame.
 * Start-up code ends the chain with 0, in its own frame or in an empty one above. */
static enum step_result step_back_chain(const struct walk_target *target,
                                        const struct walk_frame *callee, struct walk_frame *caller)
{
    uint64_t sp = callee->registers.value[SP], chain, next;
    if (!walk_read_word(target, sp, &chain))
        return STEP_NONE;
    if (chain == 0)
        return STEP_OUTERMOST;
    uint64_t return_slot = chain + target->cpu->rules->link_slot;
    if (chain <= sp || !walk_read_word(target, chain, &next) ||
        !walk_load_register(target, return_slot, &caller->registers, PC))
        return STEP_NONE;
    registers_set(&caller->registers, SP, chain);
    return next == 0 && caller->registers.value[PC] == 0 ? STEP_OUTERMOST : STEP_CALLER;
}

#define RULES                                                                                      \
    .preserved = REGISTER_SPAN(14, R31), .frame_pointer = R31, .link_register = LR,                \
    .stack_alignment = 16, .call_sizes = {4}, .decode = decode,                                    \
    .step_frame_pointer = step_back_chain

static const struct cpu_rules rules_32 = {RULES, .link_slot = 4, .step_signal = step_signal_32};
static const struct cpu_rules rules_64 = {RULES, .link_slot = 16, .step_signal = step_signal_64};

const struct cpu cpu_ppc = {
    .name = "ppc",
    .elf_machine = EM_PPC,
    .word_size = 4,
    .big_endian = true,
    .registers = registers_32,
    .register_count = COUNT(registers_32),
    .pc = PC,
    .sp = SP,
    .syscall_arguments = {3, 4, 5},
    .minidump = {.architecture = 3, .context_size = 1004, .flags_size = 4, .flags = 0x20000001},
    .rules = &rules_32,
};

#define PPC64                                                                                      \
    .elf_machine = EM_PPC64, .word_size = 8, .red_zone = 288, .registers = registers_64,           \
    .register_count = COUNT(registers_64), .pc = PC, .sp = SP, .syscall_arguments = {3, 4, 5},     \
    .rules = &rules_64,                                                                            \
    .minidump = {                                                                                  \
        .architecture = 0x8002, .context_size = 1160, .flags_size = 8, .flags = 0x01000001}

const struct cpu cpu_ppc64 = {.name = "ppc64", .big_endian = true, PPC64};
const struct cpu cpu_ppc64le = {.name = "ppc64le", PPC64};
