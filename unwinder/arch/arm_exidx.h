/* The unwind tables of ARM's exception handling ABI: .ARM.exidx, and .ARM.extab behind it. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_EXIDX_H
#define FAULTLINE_UNWINDER_ARCH_ARM_EXIDX_H

#include "unwinder/rules.h"

/* Implements step_exception_table of struct cpu_rules. */
enum step_result exidx_step(const struct walk_target *target, const struct walk_frame *callee,
                            struct walk_frame *caller);

#endif
