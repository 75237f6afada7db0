#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/risc.h"

#include <elf.h>

enum { FP = 29, LR = 30, SP = 31, PC, PSTATE };

/* clang-format off */
#define X(n) {"x" #n, n, n, 8 + 8 * (n), 8}
#define REGISTERS(pstate_offset) {                                                                 \
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14), \
    X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27),     \
    X(28), X(29), X(30), {"sp", 31, 31, 256, 8}, {"pc", 32, 32, 264, 8},                           \
    {"pstate", -1, 33, pstate_offset, 4}}
/* clang-format on */
static const struct cpu_register registers[] = REGISTERS(4), breakpad_registers[] = REGISTERS(272);

/* Number 31 means sp in addresses and in a few sums, and zero everywhere else. */
static unsigned or_zero(unsigned number)
{
    return number == 31 ? REGISTER_NONE : number;
}

static const uint32_t mov_x8_exit = 0xd2800ba8, mov_x8_rt_sigreturn = 0xd2801168, svc = 0xd4000001;

static void decode_branch_to_register(uint32_t code, struct instruction *instruction)
{
    static const enum flow flows[] = {FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP};
    unsigned base = bits(code, 9, 5); /* 31 in the returns that authenticate */
    instruction_set_flow(instruction, flows[bits(code, 22, 21)], EFFECT_SET, base == 31 ? LR : base,
                         0);
}

static void decode_control(uint32_t code, uint64_t address, struct instruction *instruction)
{
    if (bits(code, 30, 26) == 0x05) /* b, bl */
        risc_flow_relative(instruction, bits(code, 31, 31) ? FLOW_CALL : FLOW_JUMP, address,
                           4 * signed_bits(code, 25, 0));
    else if (bits(code, 31, 24) == 0x54 || bits(code, 30, 25) == 0x1a) /* b.cond, cbz */
        risc_flow_relative(instruction, FLOW_BRANCH, address, 4 * signed_bits(code, 23, 5));
    else if (bits(code, 30, 25) == 0x1b) /* tbz */
        risc_flow_relative(instruction, FLOW_BRANCH, address, 4 * signed_bits(code, 18, 5));
    else if (bits(code, 31, 25) == 0x6b)
        decode_branch_to_register(code, instruction);
    else if (bits(code, 31, 24) == 0xd4 && bits(code, 23, 21) != 0) /* brk, hlt */
        instruction->flow = FLOW_TRAP;
    else if (bits(code, 31, 21) == 0x6a9) /* mrs */
        risc_clobber(instruction, or_zero(bits(code, 4, 0)));
}

static void decode_immediate(uint32_t code, uint64_t address, struct instruction *instruction)
{
    unsigned to = bits(code, 4, 0), group = bits(code, 25, 23), variant = bits(code, 30, 29);
    bool wide = bits(code, 31, 31);
    if (group < 2) { /* adr, adrp */
        uint64_t distance = (uint64_t)(4 * signed_bits(code, 23, 5) + variant);
        uint64_t value = wide ? ((address >> 12) + distance) << 12 : address + distance;
        risc_add_effect(instruction, EFFECT_SET, or_zero(to), REGISTER_NONE, (int64_t)value);
    } else if (group == 2 && wide) { /* add, sub */
        int64_t amount = (int64_t)bits(code, 21, 10) << 12 * bits(code, 22, 22);
        risc_add_effect(instruction, EFFECT_SET, variant & 1 ? or_zero(to) : to, bits(code, 9, 5),
                        variant & 2 ? -amount : amount);
    } else if (group == 5 && variant == 2) { /* movz */
        uint64_t value = (uint64_t)bits(code, 20, 5) << 16 * bits(code, 22, 21);
        risc_add_effect(instruction, EFFECT_SET, or_zero(to), REGISTER_NONE, (int64_t)value);
    } else {
        risc_clobber(instruction, group == 4 && variant != 3 ? to : or_zero(to));
    }
}

static void decode_arithmetic(uint32_t code, struct instruction *instruction)
{
    unsigned to = bits(code, 4, 0), second = or_zero(bits(code, 20, 16));
    bool may_set_sp = (code & 0x3fe00000) == 0x0b200000;
    if ((code & 0xffe0ffe0) == 0xaa0003e0) /* mov */
        risc_add_effect(instruction, EFFECT_SET, or_zero(to), second, 0);
    else if ((code & 0xbfe0fc00) == 0x8b206000 && second != REGISTER_NONE) /* add, sub */
        risc_add_effect(instruction, bits(code, 30, 30) ? EFFECT_SUBTRACT : EFFECT_ADD, to,
                        bits(code, 9, 5), second);
    else if (bits(code, 31, 16) != 0xdac1 || to != LR) /* signing a return address keeps it */
        risc_clobber(instruction, may_set_sp ? to : or_zero(to));
}

struct transfer {
    bool loads, is_vector, is_word;
    bool offset_first, writes_back;
    unsigned base;
    int64_t offset;
};

static void transfer_register(const struct transfer *transfer, unsigned number, int64_t place,
                              struct instruction *instruction)
{
    if (transfer->is_vector)
        return;
    if (transfer->is_word)
        risc_add_effect(instruction, transfer->loads ? EFFECT_LOAD : EFFECT_STORE, or_zero(number),
                        transfer->base, place + (transfer->offset_first ? transfer->offset : 0));
    else if (transfer->loads)
        risc_clobber(instruction, or_zero(number));
}

static void decode_pair(uint32_t code, struct transfer *transfer, struct instruction *instruction)
{
    unsigned size = bits(code, 31, 30), first = bits(code, 4, 0), second = bits(code, 14, 10);
    transfer->loads = bits(code, 22, 22);
    transfer->is_word = size == 2;
    transfer->offset = signed_bits(code, 21, 15) * (4 << (transfer->is_vector ? size : size / 2));
    transfer->offset_first = bits(code, 24, 23) != 1;
    transfer->writes_back = bits(code, 23, 23);
    bool first_is_base = first == transfer->base; /* and so must be loaded last */
    transfer_register(transfer, first_is_base ? second : first, first_is_base ? 8 : 0, instruction);
    transfer_register(transfer, first_is_base ? first : second, first_is_base ? 0 : 8, instruction);
}

static void decode_single(uint32_t code, struct transfer *transfer, struct instruction *instruction)
{
    unsigned size = bits(code, 31, 30), operation = bits(code, 23, 22);
    bool scaled = bits(code, 24, 24), has_offset = scaled || !bits(code, 21, 21);
    if (!transfer->is_vector && size == 3 && operation == 2) /* a prefetch */
        return;
    transfer->loads = operation != 0;
    transfer->is_word = size == 3 && operation < 2 && has_offset;
    transfer->offset = scaled ? (int64_t)bits(code, 21, 10) << size : signed_bits(code, 20, 12);
    transfer->offset_first = scaled || bits(code, 11, 10) != 1;
    transfer->writes_back = !scaled && has_offset && bits(code, 10, 10);
    transfer_register(transfer, bits(code, 4, 0), 0, instruction);
}

static void decode_transfer(uint32_t code, struct instruction *instruction)
{
    struct transfer transfer = {.is_vector = bits(code, 26, 26), .base = bits(code, 9, 5)};
    if (bits(code, 29, 28) == 2)
        decode_pair(code, &transfer, instruction);
    else if (bits(code, 29, 28) == 3)
        decode_single(code, &transfer, instruction);
    else if (!transfer.is_vector && (bits(code, 28, 28) || bits(code, 22, 22)))
        risc_clobber(instruction, or_zero(bits(code, 4, 0))); /* a literal or exclusive load */
    if (transfer.writes_back)
        risc_add_effect(instruction, EFFECT_SET, transfer.base, transfer.base, transfer.offset);
}

static bool decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    if (size < 4 || address % 4 != 0)
        return false;
    uint32_t code = (uint32_t)bytes_load(bytes, 4, cpu->big_endian);
    instruction->size = 4;
    if (bits(code, 31, 16) == 0) /* udf */
        instruction->flow = FLOW_TRAP;
    else if (code == mov_x8_exit && size >= 8 && bytes_load(bytes + 4, 4, cpu->big_endian) == svc)
        instruction->flow = FLOW_HALT;
    else if (bits(code, 28, 26) == 4)
        decode_immediate(code, address, instruction);
    else if (bits(code, 28, 26) == 5)
        decode_control(code, address, instruction);
    else if (bits(code, 27, 25) == 5)
        decode_arithmetic(code, instruction);
    else if (bits(code, 27, 27) && !bits(code, 25, 25))
        decode_transfer(code, instruction);
    return true;
}

/* Linux maps nothing above 48 bits unless a program asks for it. */
static uint64_t strip_address(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}

static enum step_result step_signal(const struct walk_target *target,
                                    const struct walk_frame *callee, struct walk_frame *caller)
{
    enum { SIGINFO_SIZE = 128, REGISTERS_IN_UCONTEXT = 184 };
    return risc_step_signal(target, callee, mov_x8_rt_sigreturn, svc,
                            SIGINFO_SIZE + REGISTERS_IN_UCONTEXT, caller);
}

static enum step_result step_frame_pointer(const struct walk_target *target,
                                           const struct walk_frame *callee,
                                           struct walk_frame *caller)
{
    enum { LARGEST_FRAME = 1 << 20 };
    uint64_t record = callee->registers.value[FP];
    if (!risc_load_frame_record(target, callee, record, caller))
        return STEP_NONE;
    /* A record may lie anywhere in its frame, so it does not give the caller's sp. But code that
     * finds its frame from sp, as gcc's does, keeps its own record there. */
    uint64_t next = caller->registers.value[FP];
    bool continues = next > record && next - record < LARGEST_FRAME;
    registers_set(&caller->registers, SP, ALIGN_DOWN(continues ? next : record + 24, 16));
    return STEP_CALLER;
}

static const struct cpu_rules rules = {
    .preserved = REGISTER_SPAN(19, FP),
    .frame_pointer = FP,
    .link_register = LR,
    .stack_alignment = 16,
    .call_sizes = {4},
    .decode = decode,
    .strip_address = strip_address,
    .step_signal = step_signal,
    .step_frame_pointer = step_frame_pointer,
};

#define AARCH64                                                                                    \
    .name = "aarch64", .elf_machine = EM_AARCH64, .word_size = 8,                                  \
    .register_count = COUNT(registers), .pc = PC, .sp = SP, .syscall_arguments = {0, 1, 2},        \
    .rules = &rules

const struct cpu cpu_aarch64 = {
    AARCH64,
    .registers = registers,
    .minidump = {.architecture = 12, .context_size = 912, .flags_size = 4, .flags = 0x00400003},
};

const struct cpu cpu_aarch64_breakpad = {
    AARCH64,
    .registers = breakpad_registers,
    .minidump = {.architecture = 0x8003, .context_size = 796, .flags_size = 8, .flags = 0x80000002},
};
