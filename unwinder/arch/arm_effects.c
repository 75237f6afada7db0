#include "unwinder/arch/arm_effects.h"

static void set_or_load(const struct arm_decoding *decoding, enum effect_kind kind, unsigned to,
                        unsigned base, int64_t offset)
{
    if (base == ARM_PC) {
        base = REGISTER_NONE;
        offset = (uint32_t)(decoding->pc + offset);
    }
    bool returns = kind == EFFECT_LOAD ? base == ARM_SP : base == ARM_LR;
    if (to == ARM_PC)
        instruction_set_flow(decoding->instruction, returns ? FLOW_RETURN : FLOW_JUMP, kind, base,
                             offset);
    else
        risc_add_effect(decoding->instruction, kind, to, base, offset);
}

void arm_set(const struct arm_decoding *decoding, unsigned to, unsigned base, int64_t offset)
{
    set_or_load(decoding, EFFECT_SET, to, base, offset);
}

void arm_clobber(const struct arm_decoding *decoding, unsigned to)
{
    arm_set(decoding, to, REGISTER_UNKNOWN, 0);
}

void arm_add_registers(const struct arm_decoding *decoding, enum effect_kind kind, unsigned to,
                       unsigned first, unsigned second)
{
    bool reads_pc = first == ARM_PC || second == ARM_PC;
    if (to == ARM_PC || (reads_pc && (kind != EFFECT_ADD || first == second)))
        arm_clobber(decoding, to);
    else if (reads_pc)
        arm_set(decoding, to, first == ARM_PC ? second : first, decoding->pc);
    else
        risc_add_effect(decoding->instruction, kind, to, first, second);
}

void arm_go_to(const struct arm_decoding *decoding, enum flow flow, int64_t address)
{
    instruction_set_flow(decoding->instruction, flow, EFFECT_SET, REGISTER_NONE, (uint32_t)address);
}

void arm_switch(const struct arm_decoding *decoding, enum case_format format, uint32_t table)
{
    arm_go_to(decoding, FLOW_SWITCH, table | decoding->mode);
    decoding->instruction->case_format = (uint8_t)format;
}

static int64_t signed_offset(const struct arm_transfer *transfer)
{
    return transfer->adds ? transfer->offset : -(int64_t)transfer->offset;
}

static void move_word(const struct arm_decoding *decoding, const struct arm_transfer *transfer,
                      unsigned reg, int64_t place)
{
    int64_t offset = place + (transfer->offset_first ? signed_offset(transfer) : 0);
    if (transfer->base == ARM_PC)
        offset -= decoding->pc % 4;
    if (transfer->has_index && transfer->loads)
        arm_clobber(decoding, reg);
    else if (transfer->loads)
        set_or_load(decoding, EFFECT_LOAD, reg, transfer->base, offset);
    else if (!transfer->has_index && transfer->base != ARM_PC)
        risc_add_effect(decoding->instruction, EFFECT_STORE, reg, transfer->base, offset);
}

static void write_back(const struct arm_decoding *decoding, const struct arm_transfer *transfer)
{
    if (transfer->writes_back && transfer->base != ARM_PC)
        arm_set(decoding, transfer->base, transfer->has_index ? REGISTER_UNKNOWN : transfer->base,
                transfer->has_index ? 0 : signed_offset(transfer));
}

void arm_transfer_word(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned reg)
{
    move_word(decoding, &transfer, reg, 0);
    write_back(decoding, &transfer);
}

/* With the pc as its destination, a narrow load is a prefetch. */
void arm_transfer_narrow(const struct arm_decoding *decoding, struct arm_transfer transfer,
                         unsigned reg)
{
    if (transfer.loads && reg != ARM_PC)
        arm_clobber(decoding, reg);
    write_back(decoding, &transfer);
}

void arm_transfer_pair(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned first, unsigned second)
{
    if (first >= ARM_PC || second >= ARM_PC) {
        decoding->instruction->flow = FLOW_TRAP;
        return;
    }
    bool first_is_base = first == transfer.base; /* and so must be loaded last */
    move_word(decoding, &transfer, first_is_base ? second : first, first_is_base ? 4 : 0);
    move_word(decoding, &transfer, first_is_base ? first : second, first_is_base ? 0 : 4);
    write_back(decoding, &transfer);
}

void arm_transfer_list(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned list)
{
    struct instruction *instruction = decoding->instruction;
    int64_t size = arm_list_size(list);
    int64_t lowest = (transfer.adds ? 0 : -size) + (transfer.adds == transfer.offset_first ? 4 : 0);
    if (transfer.loads && list >> ARM_PC) /* also through a frame pointer, in old code */
        instruction_set_flow(instruction, FLOW_RETURN, EFFECT_LOAD, transfer.base,
                             lowest + size - 4);
    instruction->effects[instruction->effect_count++] =
        (struct effect){.kind = transfer.loads ? EFFECT_LOAD_LIST : EFFECT_STORE_LIST,
                        .base = (uint8_t)transfer.base,
                        .list = (uint16_t)(list & ~(1U << ARM_PC)),
                        .offset = lowest};
    transfer.offset = (uint32_t)size;
    transfer.writes_back &= !(transfer.loads && list >> transfer.base & 1);
    write_back(decoding, &transfer);
}

struct arm_transfer arm_usual_transfer(uint32_t code, uint32_t offset)
{
    return (struct arm_transfer){.loads = bits(code, 20, 20),
                                 .adds = bits(code, 23, 23),
                                 .offset_first = bits(code, 24, 24),
                                 .writes_back = bits(code, 21, 21),
                                 .base = bits(code, 19, 16),
                                 .offset = offset};
}

static void clobber_unless_flags(const struct arm_decoding *decoding, unsigned to)
{
    if (to != ARM_PC)
        arm_clobber(decoding, to);
}

void arm_decode_coprocessor(const struct arm_decoding *decoding, uint32_t code)
{
    if (bits(code, 27, 20) == 0xc5) { /* mrrc, vmov to two registers */
        clobber_unless_flags(decoding, bits(code, 15, 12));
        clobber_unless_flags(decoding, bits(code, 19, 16));
    } else if (bits(code, 27, 25) == 6) { /* vpush, vpop, vldr and the like */
        arm_transfer_narrow(decoding, arm_usual_transfer(code, 4 * bits(code, 7, 0)),
                            REGISTER_NONE);
    } else if ((code & 0x0f100010) == 0x0e100010) { /* mrc, vmov to one register */
        clobber_unless_flags(decoding, bits(code, 15, 12));
    }
}

void arm_decode_vector_transfer(const struct arm_decoding *decoding, uint32_t code)
{
    if (bits(code, 3, 0) != ARM_PC) /* it then moves its base */
        clobber_unless_flags(decoding, bits(code, 19, 16));
}

bool arm_moves_pc_or_sp(const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].reg == ARM_SP && instruction->effects[i].kind != EFFECT_STORE)
            return true;
    return instruction->flow != FLOW_NEXT;
}
