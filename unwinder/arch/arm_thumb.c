#include "unwinder/arch/arm_thumb.h"

#include "base/bytes.h"
#include "base/macros.h"

static void branch(const struct arm_decoding *decoding, enum flow flow, int64_t distance)
{
    arm_go_to(decoding, flow, decoding->pc + distance + ARM_THUMB_BIT);
}

/* An immediate is added to the pc's word, and not to the pc itself. */
static void add_immediate(const struct arm_decoding *decoding, unsigned to, unsigned base,
                          int64_t amount)
{
    arm_set(decoding, to, base, amount - (base == ARM_PC ? decoding->pc % 4 : 0));
}

static struct arm_transfer at_offset(bool loads, unsigned base, uint32_t offset)
{
    return (struct arm_transfer){loads, .adds = true, .offset_first = true, .base = base,
                                 .offset = offset};
}

/* ---- One halfword ---- */

static void decode_low_arithmetic(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned group = bits(code, 13, 11), to = bits(code, 2, 0), first = bits(code, 5, 3);
    unsigned second = bits(code, 8, 6), wide_to = bits(code, 10, 8);
    int64_t immediate = bits(code, 7, 0);
    bool subtracts = bits(code, 9, 9);
    if (bits(code, 13, 6) == 0) /* movs */
        arm_set(decoding, to, first, 0);
    else if (group < 3) /* shifts */
        arm_clobber(decoding, to);
    else if (group == 3 && bits(code, 10, 10))
        arm_set(decoding, to, first, subtracts ? -(int64_t)second : second);
    else if (group == 3)
        arm_add_registers(decoding, subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, to, first, second);
    else if (group != 5) /* movs, adds, subs */
        arm_set(decoding, wide_to, group == 4 ? REGISTER_NONE : wide_to,
                group == 7 ? -immediate : immediate);
}

/* Where a case lies before its switch or far from it, gcc follows a bx with a table of words. Each
 * is small and odd, which an instruction or a constant after a tail call seldom is. */
static bool decode_word_table(const struct arm_decoding *decoding)
{
    enum { NOP = 0xbf00, LARGEST_FUNCTION = 1 << 17 };
    size_t start = decoding->pc % 4 == 0 ? 4 : 2;
    if (decoding->size < start + 8 ||
        (start == 4 && bytes_load(decoding->bytes + 2, 2, false) != NOP))
        return false;
    for (size_t at = start; at < start + 8; at += 4) {
        uint32_t entry = (uint32_t)bytes_load(decoding->bytes + at, 4, false);
        if (!(entry & ARM_THUMB_BIT) || entry + LARGEST_FUNCTION > 2 * LARGEST_FUNCTION)
            return false;
    }
    arm_switch(decoding, CASE_OFFSET, decoding->pc - 4 + (uint32_t)start);
    return true;
}

static void decode_any_registers(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned operation = bits(code, 9, 8), from = bits(code, 6, 3);
    unsigned to = bits(code, 7, 7) << 3 | bits(code, 2, 0);
    if (operation == 0)
        arm_add_registers(decoding, EFFECT_ADD, to, to, from);
    else if (operation == 2)
        arm_set(decoding, to, from, 0);
    else if (operation == 3 && bits(code, 2, 0) != 0)
        decoding->instruction->flow = FLOW_TRAP;
    else if (operation == 3 && bits(code, 7, 7)) /* blx */
        instruction_set_flow(decoding->instruction, FLOW_CALL, EFFECT_SET, from, 0);
    else if (operation == 3 && (from >= ARM_SP || !decode_word_table(decoding))) /* bx */
        arm_set(decoding, ARM_PC, from, 0);
}

static void decode_short_transfer(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned group = bits(code, 15, 12), reg = bits(code, 2, 0);
    bool loads = bits(code, 11, 11);
    if (group == 4 || group == 9)
        arm_transfer_word(decoding,
                          at_offset(loads, group == 4 ? ARM_PC : ARM_SP, 4 * bits(code, 7, 0)),
                          bits(code, 10, 8));
    else if (group == 6)
        arm_transfer_word(decoding, at_offset(loads, bits(code, 5, 3), 4 * bits(code, 10, 6)), reg);
    else if (loads || bits(code, 15, 9) == 0x2b) /* the second is ldrsb */
        arm_clobber(decoding, reg);
}

static void decode_miscellaneous(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned group = bits(code, 11, 8);
    int64_t amount = 4 * (int64_t)bits(code, 6, 0);
    bool pops = bits(code, 11, 11);
    if (group == 0)
        arm_set(decoding, ARM_SP, ARM_SP, bits(code, 7, 7) ? -amount : amount);
    else if ((group & 5) == 1) /* cbz, cbnz */
        branch(decoding, FLOW_BRANCH, bits(code, 9, 9) << 6 | bits(code, 7, 3) << 1);
    else if ((group & 6) == 4) /* push, pop */
        arm_transfer_list(decoding, (struct arm_transfer){pops, pops, !pops, true, ARM_SP},
                          bits(code, 7, 0) | bits(code, 8, 8) << (pops ? ARM_PC : ARM_LR));
    else if (group == 2 || group == 10) /* extensions and reversals */
        arm_clobber(decoding, bits(code, 2, 0));
    else if (group != 15) /* bkpt, or nothing that a program runs */
        decoding->instruction->flow = FLOW_TRAP;
}

static void decode_short(const struct arm_decoding *decoding, uint32_t code)
{
    enum { COMPARISONS = 1 << 8 | 1 << 10 | 1 << 11, UDF = 0xde, SVC = 0xdf };
    unsigned group = bits(code, 15, 12), reg = bits(code, 10, 8);
    if (group < 4)
        decode_low_arithmetic(decoding, code);
    else if (bits(code, 15, 10) == 0x10)
        arm_clobber(decoding,
                    COMPARISONS >> bits(code, 9, 6) & 1 ? REGISTER_NONE : bits(code, 2, 0));
    else if (bits(code, 15, 10) == 0x11)
        decode_any_registers(decoding, code);
    else if (group < 10)
        decode_short_transfer(decoding, code);
    else if (group == 10) /* adr, add to sp */
        add_immediate(decoding, reg, bits(code, 11, 11) ? ARM_SP : ARM_PC, bits(code, 7, 0) << 2);
    else if (group == 11)
        decode_miscellaneous(decoding, code);
    else if (group == 12) /* ldm, stm */
        arm_transfer_list(decoding,
                          (struct arm_transfer){bits(code, 11, 11), true, false, true, reg},
                          bits(code, 7, 0));
    else if (group == 14)
        branch(decoding, FLOW_JUMP, 2 * signed_bits(code, 10, 0));
    else if (bits(code, 15, 8) == UDF)
        decoding->instruction->flow = FLOW_TRAP;
    else if (bits(code, 15, 8) != SVC)
        branch(decoding, FLOW_BRANCH, 2 * signed_bits(code, 7, 0));
}

/* ---- Two halfwords, of which the first is the high one ---- */

enum { OP_ORR = 2, OP_ORN = 3, OP_ADD = 8, OP_SUB = 13 };

static void decode_multiple(const struct arm_decoding *decoding, uint32_t code)
{
    struct arm_transfer transfer = arm_usual_transfer(code, 4 * bits(code, 7, 0));
    unsigned first = bits(code, 15, 12), second = bits(code, 11, 8);
    if (!bits(code, 22, 22))
        arm_transfer_list(decoding, transfer, bits(code, 15, 0));
    else if (transfer.offset_first || transfer.writes_back)
        arm_transfer_pair(decoding, transfer, first, second);
    else if ((code & 0xffffffe0) == 0xe8dff000) /* tbb, tbh */
        arm_switch(decoding, bits(code, 4, 4) ? CASE_HALFWORD : CASE_BYTE, decoding->pc);
    else if (transfer.loads) /* ldrex */
        arm_clobber(decoding, first);
    else /* strex */
        arm_clobber(decoding, transfer.adds ? bits(code, 3, 0) : second);
}

static void decode_shifted_register(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned operation = bits(code, 24, 21), to = bits(code, 11, 8), first = bits(code, 19, 16);
    bool is_shifted = (code & 0x70f0) != 0;
    if (to == ARM_PC) /* a comparison */
        return;
    if (operation == OP_ORR && first == ARM_PC && !is_shifted) /* mov */
        arm_set(decoding, to, bits(code, 3, 0), 0);
    else if ((operation == OP_ADD || operation == OP_SUB) && !is_shifted)
        arm_add_registers(decoding, operation == OP_ADD ? EFFECT_ADD : EFFECT_SUBTRACT, to, first,
                          bits(code, 3, 0));
    else
        arm_clobber(decoding, to);
}

static int32_t expand_immediate(unsigned field)
{
    static const uint32_t repetitions[] = {1, 0x00010001, 0x01000100, 0x01010101};
    if (field >> 10 == 0)
        return (int32_t)((field & 0xff) * repetitions[field >> 8]);
    return (int32_t)((0x80 | (field & 0x7f)) << (32 - (field >> 7)));
}

static void decode_immediate(const struct arm_decoding *decoding, uint32_t code)
{
    enum { ADDW = 0x10, MOVW = 0x12, SUBW = 0x15, MOVT = 0x16 };
    unsigned operation = bits(code, 25, 21), to = bits(code, 11, 8), first = bits(code, 19, 16);
    unsigned field = bits(code, 26, 26) << 11 | bits(code, 14, 12) << 8 | bits(code, 7, 0);
    int64_t value = bits(code, 25, 25) ? (int32_t)field : expand_immediate(field);
    if (to == ARM_PC) /* a comparison */
        return;
    if (operation == OP_ADD || operation == ADDW)
        add_immediate(decoding, to, first, value);
    else if (operation == OP_SUB || operation == SUBW)
        add_immediate(decoding, to, first, -value);
    else if ((operation == OP_ORR || operation == OP_ORN) && first == ARM_PC) /* mov, mvn */
        arm_set(decoding, to, REGISTER_NONE, operation == OP_ORR ? value : ~value);
    else if (operation == MOVW)
        arm_set(decoding, to, REGISTER_NONE, first << 12 | field);
    else if (operation == MOVT) /* it follows a movw */
        arm_set(decoding, to, to, (first << 12 | field) << 16);
    else
        arm_clobber(decoding, to);
}

static void decode_branch(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned sign = bits(code, 26, 26), j1 = bits(code, 13, 13), j2 = bits(code, 11, 11);
    unsigned low = bits(code, 10, 0) << 1;
    int64_t far = sign_extend(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                                  bits(code, 25, 16) << 12 | low,
                              25);
    int64_t near =
        sign_extend(sign << 20 | j2 << 19 | j1 << 18 | bits(code, 21, 16) << 12 | low, 21);
    bool links = bits(code, 14, 14);
    if (bits(code, 12, 12)) /* b, bl */
        branch(decoding, links ? FLOW_CALL : FLOW_JUMP, far);
    else if (links && far % 4 == 0) /* blx */
        arm_go_to(decoding, FLOW_CALL, (decoding->pc & ~3U) + far);
    else if (links || bits(code, 26, 20) == 0x7f) /* udf */
        decoding->instruction->flow = FLOW_TRAP;
    else if (bits(code, 25, 23) != 7)
        branch(decoding, FLOW_BRANCH, near);
}

static void decode_single(const struct arm_decoding *decoding, uint32_t code)
{
    struct arm_transfer transfer =
        at_offset(bits(code, 20, 20), bits(code, 19, 16), bits(code, 11, 0));
    if (transfer.base == ARM_PC) {
        transfer.adds = bits(code, 23, 23);
    } else if (!bits(code, 23, 23) && bits(code, 11, 11)) {
        transfer.offset_first = bits(code, 10, 10);
        transfer.adds = bits(code, 9, 9);
        transfer.writes_back = bits(code, 8, 8);
        transfer.offset = bits(code, 7, 0);
    } else {
        transfer.has_index = !bits(code, 23, 23);
    }
    if (bits(code, 22, 21) == 3)
        decoding->instruction->flow = FLOW_TRAP;
    else if (bits(code, 22, 21) == 2)
        arm_transfer_word(decoding, transfer, bits(code, 15, 12));
    else
        arm_transfer_narrow(decoding, transfer, bits(code, 15, 12));
}

/* Shifts by a register, products and quotients. */
static void decode_other_arithmetic(const struct arm_decoding *decoding, uint32_t code)
{
    if (bits(code, 11, 8) != ARM_PC)
        arm_clobber(decoding, bits(code, 11, 8));
    if (bits(code, 24, 23) == 3 && bits(code, 15, 12) != ARM_PC)
        arm_clobber(decoding, bits(code, 15, 12));
}

static void decode_long(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned group = bits(code, 28, 25);
    if (bits(code, 27, 26) == 3)
        arm_decode_coprocessor(decoding, code);
    else if (group == 4)
        decode_multiple(decoding, code);
    else if (group == 5)
        decode_shifted_register(decoding, code);
    else if (group < 12 && bits(code, 15, 15))
        decode_branch(decoding, code);
    else if (group < 12)
        decode_immediate(decoding, code);
    else if (group == 13)
        decode_other_arithmetic(decoding, code);
    else if (bits(code, 24, 24) && !bits(code, 20, 20))
        arm_decode_vector_transfer(decoding, code);
    else
        decode_single(decoding, code);
}

static bool decode_one(const uint8_t *bytes, size_t size, uint32_t address,
                       struct instruction *instruction)
{
    enum { FIRST_OF_TWO = 0xe800 };
    uint32_t code = size >= 2 ? (uint32_t)bytes_load(bytes, 2, false) : 0;
    instruction->size = code >= FIRST_OF_TWO ? 4 : 2;
    if (size < instruction->size)
        return false;
    struct arm_decoding decoding = {instruction, bytes, size, address + 4, ARM_THUMB_BIT};
    if (code >= FIRST_OF_TWO)
        decode_long(&decoding, code << 16 | (uint32_t)bytes_load(bytes + 2, 2, false));
    else
        decode_short(&decoding, code);
    return true;
}

/* An `it` makes up to four instructions conditional. Most blocks only compute, and count as run. */
static uint8_t size_of_conditional_block(const uint8_t *bytes, size_t size, uint32_t address)
{
    uint8_t end = 2;
    bool matters = false;
    for (int count = 4 - __builtin_ctz(bytes[0]); count > 0; count--) {
        struct instruction member = {0};
        /* The last may lie beyond the bytes at hand. Its size is then still known. */
        matters |= !decode_one(bytes + end, size - MIN(end, size), address + end, &member) ||
                   arm_moves_pc_or_sp(&member);
        end += member.size;
    }
    return matters ? end : 0;
}

bool thumb_decode(const uint8_t *bytes, size_t size, uint32_t address,
                  struct instruction *instruction)
{
    enum { IT = 0xbf };
    if (!decode_one(bytes, size, address, instruction))
        return false;
    if (bytes[1] == IT && bits(bytes[0], 3, 0) != 0)
        instruction->conditional_size = size_of_conditional_block(bytes, size, address);
    return true;
}
