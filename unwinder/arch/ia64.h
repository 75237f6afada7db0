/* Itanium's backing store, to which the stacked registers spill upward in slots of 8 bytes. One
 * slot in 64 holds the NaT bits of the others, and no register. */
#ifndef FAULTLINE_UNWINDER_ARCH_IA64_H
#define FAULTLINE_UNWINDER_ARCH_IA64_H

#include <stdint.h>

/* The slot that lies `count` registers after, or if negative before, a register's slot. */
uint64_t ia64_skip_registers(uint64_t slot, int64_t count);

/* The inverse: how many registers lie between two such slots. */
int64_t ia64_count_registers(uint64_t from, uint64_t to);

#endif
