#include "unwinder/arch/arm_a32.h"

#include "base/bytes.h"

enum { ALWAYS = 14, UNCONDITIONAL = 15 };
enum { OP_SUB = 2, OP_ADD = 4, OP_MOV = 13, OP_MVN = 15 };

static int32_t rotated_immediate(uint32_t code)
{
    unsigned value = bits(code, 7, 0), rotation = 2 * bits(code, 11, 8);
    return (int32_t)(value >> rotation | value << (32 - rotation) % 32);
}

static void decode_immediate(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned operation = bits(code, 24, 21), to = bits(code, 15, 12);
    int64_t value = rotated_immediate(code), half = bits(code, 19, 16) << 12 | bits(code, 11, 0);
    if (bits(code, 24, 20) == 0x10) /* movw */
        arm_set(decoding, to, REGISTER_NONE, half);
    else if (bits(code, 24, 20) == 0x14) /* movt, which follows a movw */
        arm_set(decoding, to, to, half << 16);
    else if (operation == OP_ADD || operation == OP_SUB)
        arm_set(decoding, to, bits(code, 19, 16), operation == OP_ADD ? value : -value);
    else if (operation == OP_MOV || operation == OP_MVN)
        arm_set(decoding, to, REGISTER_NONE, operation == OP_MOV ? value : ~value);
    else if (bits(code, 24, 23) != 2) /* not a comparison or a hint */
        arm_clobber(decoding, to);
}

static void decode_arithmetic(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned operation = bits(code, 24, 21), to = bits(code, 15, 12), second = bits(code, 3, 0);
    bool is_shifted = bits(code, 11, 4) != 0;
    if ((code & 0x0ffffff0) == 0x008ff100) /* add pc, pc, rN, lsl #2 */
        arm_switch(decoding, CASE_INSTRUCTION, decoding->pc);
    else if (operation == OP_MOV && !is_shifted)
        arm_set(decoding, to, second, 0);
    else if ((operation == OP_ADD || operation == OP_SUB) && !is_shifted)
        arm_add_registers(decoding, operation == OP_ADD ? EFFECT_ADD : EFFECT_SUBTRACT, to,
                          bits(code, 19, 16), second);
    else if (bits(code, 24, 23) != 2)
        arm_clobber(decoding, to);
}

static struct arm_transfer single_transfer(uint32_t code, bool has_index, uint32_t offset)
{
    struct arm_transfer transfer = arm_usual_transfer(code, offset);
    transfer.has_index = has_index;
    transfer.writes_back |= !transfer.offset_first;
    return transfer;
}

static void decode_halves_and_pairs(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned reg = bits(code, 15, 12);
    struct arm_transfer transfer =
        single_transfer(code, !bits(code, 22, 22), bits(code, 11, 8) << 4 | bits(code, 3, 0));
    if (transfer.loads || !bits(code, 6, 6)) {
        arm_transfer_narrow(decoding, transfer, reg);
    } else {
        transfer.loads = !bits(code, 5, 5);
        arm_transfer_pair(decoding, transfer, reg, reg + 1);
    }
}

/* Multiplications, and exclusive loads and stores. */
static void decode_product(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned high = bits(code, 19, 16), low = bits(code, 15, 12);
    if (!bits(code, 24, 24))
        arm_clobber(decoding, high);
    if (bits(code, 24, 23) != 0 && low != ARM_PC)
        arm_clobber(decoding, low);
}

static void decode_registers(const struct arm_decoding *decoding, uint32_t code)
{
    if ((code & 0x0ffffff0) == 0x012fff10) /* bx */
        arm_set(decoding, ARM_PC, bits(code, 3, 0), 0);
    else if ((code & 0x0ffffff0) == 0x012fff30) /* blx */
        instruction_set_flow(decoding->instruction, FLOW_CALL, EFFECT_SET, bits(code, 3, 0), 0);
    else if ((code & 0x0ff000f0) == 0x01200070) /* bkpt */
        decoding->instruction->flow = FLOW_TRAP;
    else if ((code & 0x0ff000f0) == 0x01600010) /* clz */
        arm_clobber(decoding, bits(code, 15, 12));
    else if (bits(code, 7, 4) == 9)
        decode_product(decoding, code);
    else if ((code & 0x90) == 0x90)
        decode_halves_and_pairs(decoding, code);
    else if ((code & 0x01900090) == 0x01000080) /* a product of halves */
        arm_clobber(decoding, bits(code, 19, 16));
    else
        decode_arithmetic(decoding, code);
}

static void decode_single(const struct arm_decoding *decoding, uint32_t code)
{
    struct arm_transfer transfer = single_transfer(code, bits(code, 25, 25), bits(code, 11, 0));
    if ((code & 0x0ff000f0) == 0x07f000f0) /* udf */
        decoding->instruction->flow = FLOW_TRAP;
    else if ((code & 0x0ffffff0) == 0x079ff100) /* ldr pc, [pc, rN, lsl #2] */
        arm_switch(decoding, CASE_ADDRESS, decoding->pc);
    else if (transfer.has_index && bits(code, 4, 4)) /* divisions, bit fields and the like */
        arm_clobber(decoding, bits(code, 24, 23) == 2 ? bits(code, 19, 16) : bits(code, 15, 12));
    else if (bits(code, 22, 22))
        arm_transfer_narrow(decoding, transfer, bits(code, 15, 12));
    else
        arm_transfer_word(decoding, transfer, bits(code, 15, 12));
}

static void decode_conditional(const struct arm_decoding *decoding, uint32_t code)
{
    unsigned group = bits(code, 27, 25);
    enum flow jump = bits(code, 31, 28) == ALWAYS ? FLOW_JUMP : FLOW_BRANCH;
    if (group == 0)
        decode_registers(decoding, code);
    else if (group == 1)
        decode_immediate(decoding, code);
    else if (group <= 3)
        decode_single(decoding, code);
    else if (group == 4)
        arm_transfer_list(decoding, arm_usual_transfer(code, 0), bits(code, 15, 0));
    else if (group == 5) /* b, bl */
        arm_go_to(decoding, bits(code, 24, 24) ? FLOW_CALL : jump,
                  decoding->pc + 4 * signed_bits(code, 23, 0));
    else
        arm_decode_coprocessor(decoding, code);
}

static void decode_unconditional(const struct arm_decoding *decoding, uint32_t code)
{
    if (bits(code, 27, 25) == 5) /* blx */
        arm_go_to(decoding, FLOW_CALL,
                  decoding->pc + 4 * signed_bits(code, 23, 0) + (bits(code, 24, 24) << 1) +
                      ARM_THUMB_BIT);
    else if ((code & 0x0f100000) == 0x04000000)
        arm_decode_vector_transfer(decoding, code);
}

/* An epilogue can be several instructions with one condition. */
static uint8_t size_with_same_condition(const uint8_t *bytes, size_t size)
{
    uint8_t end = 4;
    while (end < INSTRUCTION_SIZE_LIMIT && end + 4U <= size && bytes[end + 3] >> 4 == bytes[3] >> 4)
        end += 4;
    return end;
}

bool a32_decode(const uint8_t *bytes, size_t size, uint32_t address,
                struct instruction *instruction)
{
    if (size < 4 || address % 4 != 0)
        return false;
    struct arm_decoding decoding = {instruction, bytes, size, address + 8};
    uint32_t code = (uint32_t)bytes_load(bytes, 4, false);
    instruction->size = 4;
    if (bits(code, 31, 28) == UNCONDITIONAL)
        decode_unconditional(&decoding, code);
    else
        decode_conditional(&decoding, code);
    if (bits(code, 31, 28) < ALWAYS && instruction->flow != FLOW_BRANCH &&
        arm_moves_pc_or_sp(instruction))
        instruction->conditional_size =
            instruction->flow == FLOW_NEXT ? size_with_same_condition(bytes, size) : 4;
    return true;
}
