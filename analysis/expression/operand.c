#include "analysis/expression/operand.h"

#include "base/macros.h"
#include "base/sort.h"

#include <dwarf.h>

static int64_t as_signed(struct operand operand)
{
    return bits_signed(operand.bits, 8U * operand.size);
}

bool operand_apply_unary(uint8_t operation, struct operand *operand)
{
    uint64_t bits = operand->bits;
    if (operand->kind == OPERAND_FLOAT)
        return false;
    if (operation == DW_OP_not)
        bits = ~bits;
    else if (operation == DW_OP_neg)
        bits = -bits;
    else if (operation == DW_OP_abs)
        bits = operand->kind != OPERAND_UNSIGNED && as_signed(*operand) < 0 ? -bits : bits;
    else
        return false;
    *operand = operand_like(*operand, bits);
    return true;
}

/* DWARF compares and divides generic values as signed, but takes their remainder as unsigned. */
static bool compare(uint8_t operation, struct operand left, struct operand right)
{
    int order = left.kind == OPERAND_UNSIGNED ? SORT_ORDER(left.bits, right.bits)
                                              : SORT_ORDER(as_signed(left), as_signed(right));
    if (order < 0)
        return operation == DW_OP_lt || operation == DW_OP_le || operation == DW_OP_ne;
    if (order > 0)
        return operation == DW_OP_gt || operation == DW_OP_ge || operation == DW_OP_ne;
    return operation == DW_OP_eq || operation == DW_OP_le || operation == DW_OP_ge;
}

static uint64_t divide(struct operand left, struct operand right)
{
    if (left.kind == OPERAND_UNSIGNED)
        return left.bits / right.bits;
    return as_signed(right) == -1 ? -left.bits : (uint64_t)(as_signed(left) / as_signed(right));
}

static uint64_t take_remainder(struct operand left, struct operand right)
{
    if (left.kind != OPERAND_SIGNED)
        return left.bits % right.bits;
    return as_signed(right) == -1 ? 0 : (uint64_t)(as_signed(left) % as_signed(right));
}

static bool calculate(uint8_t operation, struct operand left, struct operand right, uint64_t *bits)
{
    switch (operation) {
    case DW_OP_and:
        *bits = left.bits & right.bits;
        return true;
    case DW_OP_or:
        *bits = left.bits | right.bits;
        return true;
    case DW_OP_xor:
        *bits = left.bits ^ right.bits;
        return true;
    case DW_OP_plus:
        *bits = left.bits + right.bits;
        return true;
    case DW_OP_minus:
        *bits = left.bits - right.bits;
        return true;
    case DW_OP_mul:
        *bits = left.bits * right.bits;
        return true;
    case DW_OP_div:
        *bits = right.bits ? divide(left, right) : 0;
        return right.bits != 0;
    case DW_OP_mod:
        *bits = right.bits ? take_remainder(left, right) : 0;
        return right.bits != 0;
    case DW_OP_shl:
        *bits = right.bits < 64 ? left.bits << right.bits : 0;
        return true;
    case DW_OP_shr:
        *bits = right.bits < 64 ? left.bits >> right.bits : 0;
        return true;
    case DW_OP_shra:
        *bits = (uint64_t)(as_signed(left) >> MIN(right.bits, 63));
        return true;
    default:
        *bits = compare(operation, left, right);
        return operation >= DW_OP_eq && operation <= DW_OP_ne;
    }
}

bool operand_apply_binary(uint8_t operation, struct operand *left, struct operand right)
{
    uint64_t bits;
    if (left->kind == OPERAND_FLOAT || right.kind == OPERAND_FLOAT ||
        !calculate(operation, *left, right, &bits))
        return false;
    *left = operand_like(*left, bits);
    return true;
}

bool operand_convert(struct operand *operand, struct operand type)
{
    if (operand->kind == OPERAND_FLOAT || type.kind == OPERAND_FLOAT)
        return operand->kind == type.kind && operand->size == type.size;
    bool is_signed = operand->kind == OPERAND_SIGNED;
    *operand = operand_like(type, is_signed ? (uint64_t)as_signed(*operand) : operand->bits);
    return true;
}
