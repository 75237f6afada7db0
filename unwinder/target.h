/* The process whose stacks are walked, live or stored. The walker sees it only through accessors.
 */
#ifndef FAULTLINE_UNWINDER_TARGET_H
#define FAULTLINE_UNWINDER_TARGET_H

#include "base/range.h"
#include "unwinder/cpu.h"
#include "unwinder/frame.h"

/* Its pc includes the CPU's mode bit, as a return address does. */
struct walk_frame {
    struct registers registers;
    uint8_t trust; /* enum frame_trust */
    uint8_t flags; /* enum frame_flag */
};

static inline struct frame walk_frame_describe(const struct cpu *cpu,
                                               const struct walk_frame *frame)
{
    const struct registers *registers = &frame->registers;
    uint64_t pc = registers->value[cpu->pc];
    return (struct frame){.pc = cpu_code_address(cpu, pc),
                          .sp = registers_has(registers, cpu->sp) ? registers->value[cpu->sp] : 0,
                          .trust = frame->trust,
                          .flags =
                              (uint8_t)(frame->flags | (pc & cpu->mode_bit ? FRAME_THUMB : 0))};
}

enum step_result {
    STEP_NONE,      /* the method has no answer */
    STEP_CALLER,    /* it has filled in the caller's registers */
    STEP_OUTERMOST, /* the frame has no caller */
};

enum code_kind {
    CODE_NONE,   /* the address cannot be executed */
    CODE_MAYBE,  /* nothing is known about it */
    CODE_PRESENT /* it is executable, but its bytes may be unreadable */
};

struct cfi_rule;

struct walk_accessors {
    /* Copies all of the bytes, or fails. */
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    enum code_kind (*classify)(void *context, uint64_t address);

    /* The rest may be NULL. */

    bool (*find_function)(void *context, uint64_t address, struct range *function);
    /* Applies the CFI for `address`. *caller starts as a copy of the callee's preserved registers,
     * and gets FRAME_EXACT_PC if the callee is a signal frame. */
    enum step_result (*step_cfi)(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller);
    /* The end of the mapping that holds a stack address, or 0: another stack may lie beyond it. */
    uint64_t (*find_stack_end)(void *context, uint64_t address);
    /* The rule that step_cfi() applies; never NULL. Only a cursor with a cache needs this. */
    const struct cfi_rule *(*find_cfi_rule)(void *context, uint64_t address);
    /* The ELF segment of this type in the module that holds `address`. `read` can read it. */
    bool (*find_segment)(void *context, uint64_t address, uint32_t type, struct range *segment);
};

/* A process, live or stored. */
struct walk_target {
    const struct cpu *cpu;
    const struct walk_accessors *accessors;
    void *context;
    uint64_t entry_points[2]; /* of the program and of its loader; 0 if unknown */
    uint64_t deadline;        /* on CLOCK_MONOTONIC, in nanoseconds; 0 for none */
};

static inline enum code_kind walk_classify(const struct walk_target *target, uint64_t address)
{
    return target->accessors->classify(target->context, address);
}

/* Reads one word of the target's size and byte order. */
bool walk_read_word(const struct walk_target *target, uint64_t address, uint64_t *value);

/* Loads a register from memory. If the memory is unreadable, the register becomes unknown. */
bool walk_load_register(const struct walk_target *target, uint64_t address,
                        struct registers *registers, unsigned index);

#endif
