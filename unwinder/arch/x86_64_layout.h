/* Splitting an x86-64 instruction into its fields, without saying what it does. */
#ifndef FAULTLINE_UNWINDER_ARCH_X86_64_LAYOUT_H
#define FAULTLINE_UNWINDER_ARCH_X86_64_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Added to the opcodes that follow 0F, and to those of every further map. */
enum { X86_ESCAPED = 0x100, X86_OTHER_MAP = 0x200 };
enum { X86_BASE_RIP = 16, X86_BASE_COMPLEX };

/* Registers have their machine numbers here. */
struct x86_layout {
    uint8_t size;
    uint16_t opcode;
    bool is_wide;   /* REX.W */
    bool is_memory; /* the r/m operand is the memory at rm + displacement, not the register rm */
    uint8_t reg, rm;
    uint8_t opcode_register; /* in the low bits of the opcode */
    int64_t displacement, immediate;
};

bool x86_64_split(const uint8_t *bytes, size_t size, struct x86_layout *layout);

#endif
