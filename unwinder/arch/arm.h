/* What the handler shares with the rules of 32-bit ARM. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_H
#define FAULTLINE_UNWINDER_ARCH_ARM_H

#include <stddef.h>
#include <stdint.h>

enum { ARM_EXIT = 1, ARM_SIGRETURN = 119, ARM_RT_SIGRETURN = 173 };

/* The number of the system call that the first two instructions make, or 0. The address is odd for
 * Thumb code. */
int64_t arm_syscall_number(const uint8_t *bytes, size_t size, uint64_t address);

#endif
