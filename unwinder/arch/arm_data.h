/* The data that lies among the instructions of 32-bit ARM: tables of cases, and literal pools. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_DATA_H
#define FAULTLINE_UNWINDER_ARCH_ARM_DATA_H

#include "unwinder/rules.h"

/* These implement the members of struct cpu_rules that have their names. */
uint64_t arm_read_case(const struct walk_target *target, const struct instruction *instruction,
                       unsigned index, uint64_t *destination);
bool arm_is_literal_pool(const struct walk_target *target, uint64_t address);

#endif
