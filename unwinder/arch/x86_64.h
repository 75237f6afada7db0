#ifndef FAULTLINE_UNWINDER_ARCH_X86_64_H
#define FAULTLINE_UNWINDER_ARCH_X86_64_H

#include "unwinder/rules.h"

/* clang-format off */
enum x86_64_register {
    X86_RAX, X86_RDX, X86_RCX, X86_RBX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
    X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
    X86_RIP, X86_EFLAGS
};
/* clang-format on */

enum {
    X86_PRESERVED =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15
};

bool x86_64_decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction);

#endif
