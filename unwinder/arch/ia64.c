/* Itanium, for cores only. A function keeps its return address and its caller's frame marker in two
 * stacked registers, and its first instructions tell which. */
#include "unwinder/arch/ia64.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/risc.h"

#include <elf.h>

/* The ip takes the place of r0. In every frame bsp is the frame's end, as it is in a core. */
enum { IP, SP = 12, B0 = 32, CFM, BSP, PFS, PR };
enum { FIRST_STACKED = 32, BUNDLE_SIZE = 16, FUNCTION_SIZE_LIMIT = 1 << 18 };

/* No minidump reader has a layout for this CPU, so ours is the flags and then these in order. */
/* clang-format off */
#define SPECIAL(index, name, slot) {name, -1, slot, 8 + 8 * (index), 8}
#define R(n) {"r" #n, n, n, 8 + 8 * (n), 8}
static const struct cpu_register registers[] = {
    SPECIAL(IP, "ip", 42), R(1), R(2), R(3), R(4), R(5), R(6), R(7), R(8), R(9), R(10), R(11),
    R(12), R(13), R(14), R(15), R(16), R(17), R(18), R(19), R(20), R(21), R(22), R(23), R(24),
    R(25), R(26), R(27), R(28), R(29), R(30), R(31), SPECIAL(B0, "b0", 34), SPECIAL(CFM, "cfm", 43),
    SPECIAL(BSP, "bsp", 46), SPECIAL(PFS, "pfs", 52), SPECIAL(PR, "pr", 33),
};
/* clang-format on */

/* Numbers the registers of the whole address space, leaving out the NaT slots. */
static uint64_t register_number(uint64_t slot)
{
    return slot / 8 - slot / 8 / 64;
}

uint64_t ia64_skip_registers(uint64_t slot, int64_t count)
{
    uint64_t number = register_number(slot) + (uint64_t)count;
    return 8 * (number + number / 63);
}

int64_t ia64_count_registers(uint64_t from, uint64_t to)
{
    return (int64_t)(register_number(to) - register_number(from));
}

static unsigned frame_size(uint64_t marker)
{
    return bits(marker, 6, 0);
}

static unsigned locals_size(uint64_t marker)
{
    return bits(marker, 13, 7);
}

/* An instruction, and the letter of the unit that its bundle's template gives it to. */
struct operation {
    char unit;
    uint64_t code;
};

static bool read_bundle(const struct walk_target *target, uint64_t address,
                        struct operation bundle[3])
{
    static const char templates[16][4] = {"MII", "MII", "MLX", "",    "MMI", "MMI", "MFI", "MMF",
                                          "MIB", "MBB", "",    "BBB", "MMB", "",    "MFB", ""};
    uint8_t bytes[BUNDLE_SIZE];
    if (!target->accessors->read(target->context, address, bytes, sizeof bytes))
        return false;
    for (unsigned slot = 0, bit = 5; slot < 3; slot++, bit += 41)
        bundle[slot] = (struct operation){templates[bits(bytes[0], 4, 1)][slot],
                                          bytes_load(bytes + bit / 8, 6, false) >> bit % 8};
    return true;
}

static bool is_call(struct operation operation)
{
    unsigned opcode = bits(operation.code, 40, 37);
    return operation.unit == 'B' ? opcode == 1 || opcode == 5
                                 : operation.unit == 'X' && opcode == 13;
}

static bool follows_call(const struct walk_target *target, uint64_t address)
{
    struct operation bundle[3];
    return address % BUNDLE_SIZE == 0 && read_bundle(target, address - BUNDLE_SIZE, bundle) &&
           (is_call(bundle[0]) || is_call(bundle[1]) || is_call(bundle[2]));
}

/* The general registers to which a function has moved b0 and ar.pfs; 0 for none. */
struct prologue {
    unsigned return_home, marker_home;
    int64_t sp_change;
};

static bool is_alloc(struct operation operation, unsigned locals)
{
    return operation.unit == 'M' && bits(operation.code, 40, 37) == 1 &&
           bits(operation.code, 35, 33) == 6 && bits(operation.code, 26, 20) == locals;
}

static void note_operation(struct operation operation, unsigned locals, struct prologue *prologue)
{
    uint64_t code = operation.code;
    unsigned to = bits(code, 12, 6), opcode = bits(code, 40, 37);
    bool moves_b0 = operation.unit == 'I' && opcode == 0 && bits(code, 35, 27) == 0x31 &&
                    bits(code, 15, 13) == 0;
    bool adds_to_sp = (operation.unit == 'I' || operation.unit == 'M') && opcode == 8 &&
                      bits(code, 35, 33) == 4 && to == SP && bits(code, 26, 20) == SP;
    if (is_alloc(operation, locals))
        prologue->marker_home = to;
    else if (moves_b0 && !prologue->return_home)
        prologue->return_home = to;
    else if (adds_to_sp && !prologue->sp_change)
        prologue->sp_change =
            signed_bits(code, 36, 36) * 8192 + (bits(code, 32, 27) << 7) + bits(code, 19, 13);
}

/* Goes back from the ip to the alloc that made a frame of so many locals, and forward again. */
static bool read_prologue(const struct walk_target *target, uint64_t ip, unsigned locals,
                          struct prologue *prologue)
{
    struct operation bundle[3];
    uint64_t at = ALIGN_DOWN(ip - 1, BUNDLE_SIZE);
    for (;; at -= BUNDLE_SIZE) {
        if (ip - at > FUNCTION_SIZE_LIMIT || !read_bundle(target, at, bundle))
            return false;
        if (is_alloc(bundle[0], locals) || is_alloc(bundle[1], locals))
            break;
    }
    for (; at < ip && read_bundle(target, at, bundle); at += BUNDLE_SIZE)
        for (unsigned slot = 0; slot < 3 && at + slot < ip; slot++)
            note_operation(bundle[slot], locals, prologue);
    return true;
}

/* A value that is in no stacked register is still in its own, which only the top frame has. */
static bool recover(const struct walk_target *target, const struct walk_frame *callee,
                    uint64_t frame_start, unsigned home, unsigned own, uint64_t *value)
{
    if (home >= FIRST_STACKED)
        return walk_read_word(target, ia64_skip_registers(frame_start, home - FIRST_STACKED),
                              value);
    *value = callee->registers.value[own];
    return registers_has(&callee->registers, own);
}

static enum step_result step_register_stack(const struct walk_target *target,
                                            const struct walk_frame *callee,
                                            struct walk_frame *caller)
{
    const uint64_t *value = callee->registers.value;
    unsigned locals = locals_size(value[CFM]);
    struct prologue prologue = {0};
    /* Without locals it is a leaf, or has yet to run its alloc. */
    if (!registers_has(&callee->registers, BSP) ||
        (locals > 0 && !read_prologue(target, value[IP], locals, &prologue)))
        return STEP_NONE;
    /* A function that has called another without saving b0 has nowhere to return to. */
    if (!registers_has(&callee->registers, B0) && !prologue.return_home)
        return STEP_OUTERMOST;

    uint64_t start = ia64_skip_registers(value[BSP], -(int64_t)frame_size(value[CFM])), ip, marker;
    if (!recover(target, callee, start, prologue.return_home, B0, &ip) ||
        !recover(target, callee, start, prologue.marker_home, PFS, &marker) ||
        locals_size(marker) > frame_size(marker) || !follows_call(target, ip))
        return STEP_NONE;
    /* The caller's output registers are the callee's first ones. */
    uint64_t end = ia64_skip_registers(start, frame_size(marker) - locals_size(marker));
    registers_set(&caller->registers, IP, ip);
    registers_set(&caller->registers, CFM, marker & ((UINT64_C(1) << 38) - 1));
    registers_set(&caller->registers, BSP, end);
    registers_set(&caller->registers, SP, value[SP] - (uint64_t)prologue.sp_change);
    return STEP_CALLER;
}

static const struct cpu_rules rules = {
    .frame_pointer = REGISTER_NONE,
    .link_register = B0,
    .stack_alignment = 16,
    .step_register_stack = step_register_stack,
};

const struct cpu cpu_ia64 = {
    .name = "ia64",
    .elf_machine = EM_IA_64,
    .word_size = 8,
    .registers = registers,
    .register_count = COUNT(registers),
    .pc = IP,
    .sp = SP,
    .syscall_arguments = {REGISTER_LIMIT}, /* they are stacked registers, which no report holds */
    .minidump = {.architecture = 6,
                 .context_size = 8 + 8 * COUNT(registers),
                 .flags_size = 4,
                 .flags = 0x00080003},
    .rules = &rules,
};
