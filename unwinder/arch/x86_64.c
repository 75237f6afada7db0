#include "unwinder/arch/x86_64.h"

#include "base/macros.h"

#include <elf.h>
#include <string.h>

static const struct cpu_register registers[] = {
    {"rax", 0, 10, 120, 8}, {"rdx", 1, 12, 136, 8},  {"rcx", 2, 11, 128, 8},
    {"rbx", 3, 5, 144, 8},  {"rsi", 4, 13, 168, 8},  {"rdi", 5, 14, 176, 8},
    {"rbp", 6, 4, 160, 8},  {"rsp", 7, 19, 152, 8},  {"r8", 8, 9, 184, 8},
    {"r9", 9, 8, 192, 8},   {"r10", 10, 7, 200, 8},  {"r11", 11, 6, 208, 8},
    {"r12", 12, 3, 216, 8}, {"r13", 13, 2, 224, 8},  {"r14", 14, 1, 232, 8},
    {"r15", 15, 0, 240, 8}, {"rip", 16, 16, 248, 8}, {"eflags", 49, 18, 68, 4},
};

/* For when the C library's file is missing: what the kernel always puts in a ucontext. */
static bool holds_ucontext(const struct walk_target *target, uint64_t sp)
{
    enum { LINK = 8, SEGMENTS = 184, FLOAT_STATE = 224, USER_CODE_SEGMENT = 0x33, NEARBY = 1024 };
    uint64_t link, segments, float_state;
    return walk_read_word(target, sp + SEGMENTS, &segments) &&
           (uint16_t)segments == USER_CODE_SEGMENT && walk_read_word(target, sp + LINK, &link) &&
           link == 0 && walk_read_word(target, sp + FLOAT_STATE, &float_state) &&
           float_state - (sp + FLOAT_STATE) < NEARBY;
}

/* glibc and musl both return from a handler by `mov $SYS_rt_sigreturn, %rax; syscall`, with the
 * ucontext on top of the stack. */
static bool is_in_trampoline(const struct walk_target *target, uint64_t pc, uint64_t sp)
{
    static const uint8_t trampoline[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t code[sizeof trampoline];
    if (target->accessors->read(target->context, pc, code, sizeof code))
        return memcmp(code, trampoline, sizeof code) == 0;
    return walk_classify(target, pc) != CODE_NONE && holds_ucontext(target, sp);
}

static enum step_result step_signal(const struct walk_target *target,
                                    const struct walk_frame *callee, struct walk_frame *caller)
{
    static const uint8_t saved_order[] = {X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13,
                                          X86_R14, X86_R15, X86_RDI, X86_RSI, X86_RBP, X86_RBX,
                                          X86_RDX, X86_RAX, X86_RCX, X86_RSP, X86_RIP, X86_EFLAGS};
    enum { MCONTEXT_OFFSET = 40 };

    const uint64_t *value = callee->registers.value;
    if (!is_in_trampoline(target, value[X86_RIP], value[X86_RSP]))
        return STEP_NONE;
    for (size_t i = 0; i < COUNT(saved_order); i++)
        if (!walk_load_register(target, value[X86_RSP] + MCONTEXT_OFFSET + 8 * i,
                                &caller->registers, saved_order[i]))
            return STEP_NONE;
    return STEP_CALLER;
}

static enum step_result step_frame_pointer(const struct walk_target *target,
                                           const struct walk_frame *callee,
                                           struct walk_frame *caller)
{
    uint64_t record = callee->registers.value[X86_RBP];
    if (!registers_has(&callee->registers, X86_RBP) || record % 8 != 0 ||
        record < callee->registers.value[X86_RSP] ||
        !walk_load_register(target, record, &caller->registers, X86_RBP) ||
        !walk_load_register(target, record + 8, &caller->registers, X86_RIP))
        return STEP_NONE;
    registers_set(&caller->registers, X86_RSP, record + 16);
    return STEP_CALLER;
}

static const struct cpu_rules rules = {
    .preserved = X86_PRESERVED,
    .frame_pointer = X86_RBP,
    .link_register = REGISTER_NONE,
    .stack_alignment = 16,
    .call_sizes = {5, 6, 2, 3, 7, 4},
    .decode = x86_64_decode,
    .step_signal = step_signal,
    .step_frame_pointer = step_frame_pointer,
};

const struct cpu cpu_x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .red_zone = 128,
    .registers = registers,
    .register_count = COUNT(registers),
    .pc = X86_RIP,
    .sp = X86_RSP,
    .syscall_arguments = {X86_RDI, X86_RSI, X86_RDX},
    .minidump = {.architecture = 9,
                 .context_size = 1232,
                 .flags_offset = 48,
                 .flags_size = 4,
                 .flags = 0x00100003},
    .rules = &rules,
};
