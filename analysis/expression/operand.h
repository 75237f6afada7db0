/* The values on a DWARF expression's stack, and the arithmetic on them. */
#ifndef FAULTLINE_ANALYSIS_EXPRESSION_OPERAND_H
#define FAULTLINE_ANALYSIS_EXPRESSION_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

enum operand_kind { OPERAND_GENERIC, OPERAND_SIGNED, OPERAND_UNSIGNED, OPERAND_FLOAT };

struct operand {
    uint64_t bits; /* zero beyond `size` */
    uint8_t size;  /* 1 to 8 bytes */
    enum operand_kind kind;
};

/* The lowest `width` (1 to 64) bits of a value, as an unsigned and as a signed number. */
static inline uint64_t bits_unsigned(uint64_t value, unsigned width)
{
    return value << (64 - width) >> (64 - width);
}

static inline int64_t bits_signed(uint64_t value, unsigned width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

/* A value of the same type as `type`. */
static inline struct operand operand_like(struct operand type, uint64_t bits)
{
    return (struct operand){bits_unsigned(bits, 8U * type.size), type.size, type.kind};
}

/* These take a DW_OP_ code and leave the result in their first operand. They fail for any other
 * operation, for arithmetic on floating-point numbers and for a division by zero. */
bool operand_apply_unary(uint8_t operation, struct operand *operand);
bool operand_apply_binary(uint8_t operation, struct operand *left, struct operand right);
bool operand_convert(struct operand *operand, struct operand type);

#endif
