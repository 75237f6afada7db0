/* What the rules of the CPUs with a link register share. Async-signal-safe. */
#ifndef FAULTLINE_UNWINDER_ARCH_RISC_H
#define FAULTLINE_UNWINDER_ARCH_RISC_H

#include "unwinder/rules.h"

/* Bits `high` down to `low`, as the manuals write them. */
static inline unsigned bits(uint64_t word, unsigned high, unsigned low)
{
    return (unsigned)(word >> low & ((UINT64_C(2) << (high - low)) - 1));
}

static inline int64_t sign_extend(uint64_t value, unsigned width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

static inline int64_t signed_bits(uint64_t word, unsigned high, unsigned low)
{
    return sign_extend(word >> low, high - low + 1);
}

/* The mask of registers `first` to `last`. */
#define REGISTER_SPAN(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))

/* Like instruction_add_effect(), but drops it if `reg` is the zero register, REGISTER_NONE. */
void risc_add_effect(struct instruction *instruction, enum effect_kind kind, unsigned reg,
                     unsigned base, int64_t offset);

/* Says that the instruction leaves something in `reg` that is of no use to the walk. */
void risc_clobber(struct instruction *instruction, unsigned reg);

void risc_flow_relative(struct instruction *instruction, enum flow flow, uint64_t address,
                        int64_t distance);

/* Whether these two 32-bit instructions lie at `address`. */
bool risc_code_is(const struct walk_target *target, uint64_t address, uint32_t first,
                  uint32_t second);

/* Gives the caller the registers that a signal frame keeps at `address`. On these CPUs the kernel
 * lays them out as it does in a core. */
enum step_result risc_restore_signal_registers(const struct walk_target *target, uint64_t address,
                                               struct walk_frame *caller);

/* The signal step for a trampoline of these two instructions, with registers at sp + `offset`. */
enum step_result risc_step_signal(const struct walk_target *target, const struct walk_frame *callee,
                                  uint32_t first, uint32_t second, unsigned offset,
                                  struct walk_frame *caller);

/* Gives the caller the frame pointer and the return address, in that order, that lie at `record`.
 * Fails unless that is in the callee's part of the stack. */
bool risc_load_frame_record(const struct walk_target *target, const struct walk_frame *callee,
                            uint64_t record, struct walk_frame *caller);

#endif
