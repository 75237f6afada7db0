/* What the walker needs to know of a CPU. All of it is async-signal-safe.
 *
 * With `decode` alone the walker checks call sites, sees through PLT stubs and tail calls, and
 * finds a frame's size and its saved registers, in leaves, prologues and epilogues too. */
#ifndef FAULTLINE_UNWINDER_RULES_H
#define FAULTLINE_UNWINDER_RULES_H

#include "unwinder/instruction.h"
#include "unwinder/target.h"

/* *caller starts as a copy of the callee's preserved registers. A step sets at least its pc and sp,
 * and the walker then checks them. */
typedef enum step_result step_rule(const struct walk_target *target,
                                   const struct walk_frame *callee, struct walk_frame *caller);

struct cpu_rules {
    uint64_t preserved;    /* bit N: a call leaves register N as it was. Not sp or the link */
    uint8_t frame_pointer; /* the register from which a frame of varying size is undone */
    uint8_t second_frame_pointer; /* another that some code uses for it, or 0 */
    uint8_t link_register;        /* REGISTER_NONE if a call pushes its return address */
    uint8_t link_slot;       /* its saved copy lies this far above the caller's sp; 0 if anywhere */
    uint8_t stack_alignment; /* of sp at a call, in bytes */
    uint8_t call_sizes[8];   /* the sizes that a call can have, likeliest first, ending in 0 */

    /* Each of these may be NULL. */

    /* Fills in a zeroed *instruction from `size` bytes, or fails if they hold none. */
    bool (*decode)(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction);

    /* Reads one entry of the table of a FLOW_SWITCH, and returns the address at which the entry
     * ends. Returns 0 if that is no entry. */
    uint64_t (*read_case)(const struct walk_target *target, const struct instruction *instruction,
                          unsigned index, uint64_t *destination);

    /* Whether constants lie at a return address, which shows that the call never returns. */
    bool (*is_literal_pool)(const struct walk_target *target, uint64_t address);

    /* Clears the bits of a return address that hold other data, such as an authentication code. */
    uint64_t (*strip_address)(uint64_t address);

    /* If the pc is in a signal trampoline, gives every register of the interrupted frame. It is
     * tried on every frame, before CFI. */
    step_rule *step_signal;

    /* Applies a table that is meant for exceptions alone. It holds only at calls, and an entry may
     * reach over functions that have none. */
    step_rule *step_exception_table;

    /* Follows the frame record or the back chain. */
    step_rule *step_frame_pointer;

    /* Steps on a separate stack of registers. Its answer is final, and sp need not move. */
    step_rule *step_register_stack;
};

#endif
