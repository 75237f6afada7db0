/* 32-bit ARM, little-endian. Its programs mix two instruction sets, Thumb-2 and A32. */
#include "unwinder/arch/arm.h"

#include "base/macros.h"
#include "unwinder/arch/arm_a32.h"
#include "unwinder/arch/arm_data.h"
#include "unwinder/arch/arm_exidx.h"
#include "unwinder/arch/arm_thumb.h"

#include <elf.h>

/* clang-format off */
#define R(n, name) {name, n, n, 4 + 4 * (n), 4}
static const struct cpu_register registers[] = {
    R(0, "r0"), R(1, "r1"), R(2, "r2"), R(3, "r3"), R(4, "r4"), R(5, "r5"), R(6, "r6"), R(7, "r7"),
    R(8, "r8"), R(9, "r9"), R(10, "r10"), R(11, "r11"), R(12, "r12"), R(13, "sp"), R(14, "lr"),
    R(15, "pc"), {"cpsr", -1, 16, 68, 4},
};
/* clang-format on */

static bool decode_either(const uint8_t *bytes, size_t size, uint64_t address,
                          struct instruction *instruction)
{
    return address & ARM_THUMB_BIT
               ? thumb_decode(bytes, size, (uint32_t)address - ARM_THUMB_BIT, instruction)
               : a32_decode(bytes, size, (uint32_t)address, instruction);
}

static int64_t syscall_after(const struct instruction *first, const uint8_t *bytes, size_t size,
                             uint64_t address)
{
    bool is_thumb = address & ARM_THUMB_BIT;
    size_t opcode_at = first->size + (is_thumb ? 1U : 3U);
    const struct effect *effect = first->effects;
    bool sets_number = first->effect_count == 1 && effect->kind == EFFECT_SET &&
                       effect->reg == ARM_R7 && effect->base == REGISTER_NONE;
    return sets_number && opcode_at < size && bytes[opcode_at] == (is_thumb ? 0xdf : 0xef)
               ? effect->offset
               : 0;
}

int64_t arm_syscall_number(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct instruction first = {0};
    return decode_either(bytes, size, address, &first) ? syscall_after(&first, bytes, size, address)
                                                       : 0;
}

static bool decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    (void)cpu;
    if (!decode_either(bytes, size, address, instruction))
        return false;
    if (syscall_after(instruction, bytes, size, address) == ARM_EXIT)
        instruction->flow = FLOW_HALT;
    return true;
}

/* Only a handler with SA_SIGINFO has that structure in its frame. */
static enum step_result step_signal(const struct walk_target *target,
                                    const struct walk_frame *callee, struct walk_frame *caller)
{
    enum { SIGINFO_SIZE = 128, REGISTERS_IN_UCONTEXT = 32 };
    uint64_t pc = callee->registers.value[ARM_PC];
    uint8_t code[8];
    if (!target->accessors->read(target->context, pc & ~(uint64_t)ARM_THUMB_BIT, code, sizeof code))
        return STEP_NONE;
    int64_t number = arm_syscall_number(code, sizeof code, pc);
    uint64_t saved = callee->registers.value[ARM_SP] + REGISTERS_IN_UCONTEXT +
                     (number == ARM_RT_SIGRETURN ? SIGINFO_SIZE : 0);
    if ((number != ARM_SIGRETURN && number != ARM_RT_SIGRETURN) ||
        risc_restore_signal_registers(target, saved, caller) != STEP_CALLER)
        return STEP_NONE;
    caller->registers.value[ARM_PC] |= cpu_current_mode(target->cpu, &caller->registers);
    return STEP_CALLER;
}

/* Compilers do not agree on a frame record, so none is followed. */
static const struct cpu_rules rules = {
    .preserved = REGISTER_SPAN(4, ARM_R11),
    .frame_pointer = ARM_R7,
    .second_frame_pointer = ARM_R11,
    .link_register = ARM_LR,
    .stack_alignment = 8,
    .call_sizes = {4, 2},
    .decode = decode,
    .read_case = arm_read_case,
    .is_literal_pool = arm_is_literal_pool,
    .step_signal = step_signal,
    .step_exception_table = exidx_step,
};

const struct cpu cpu_arm = {
    .name = "arm",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .mode_bit = ARM_THUMB_BIT,
    .red_zone = 8, /* there is none, but a report should keep the word that a return has popped */
    .registers = registers,
    .register_count = COUNT(registers),
    .pc = ARM_PC,
    .sp = ARM_SP,
    .syscall_arguments = {0, 1, 2},
    .minidump = {.architecture = 5, .context_size = 368, .flags_size = 4, .flags = 0x40000002},
    .rules = &rules,
};
