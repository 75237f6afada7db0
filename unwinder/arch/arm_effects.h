/* What the two instruction sets of 32-bit ARM have in common. Async-signal-safe. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_EFFECTS_H
#define FAULTLINE_UNWINDER_ARCH_ARM_EFFECTS_H

#include "unwinder/arch/risc.h"

enum { ARM_R7 = 7, ARM_R11 = 11, ARM_SP = 13, ARM_LR, ARM_PC, ARM_CPSR };
enum { ARM_THUMB_BIT = 1 };

/* The bytes that a list of registers takes in memory. */
static inline uint32_t arm_list_size(unsigned list)
{
    uint32_t size = 0;
    for (; list != 0; list &= list - 1)
        size += 4;
    return size;
}

struct arm_decoding {
    struct instruction *instruction;
    const uint8_t *bytes; /* of this instruction and of those that follow it */
    size_t size;
    uint32_t pc;   /* as the instruction reads it, which is two instructions ahead */
    uint32_t mode; /* ARM_THUMB_BIT or 0 */
};

/* In all of these the pc may be a source, and as a destination it makes a jump or a return. */

void arm_set(const struct arm_decoding *decoding, unsigned to, unsigned base, int64_t offset);
void arm_clobber(const struct arm_decoding *decoding, unsigned to);
void arm_add_registers(const struct arm_decoding *decoding, enum effect_kind kind, unsigned to,
                       unsigned first, unsigned second);

/* The address's lowest bit says in which instruction set execution goes on. */
void arm_go_to(const struct arm_decoding *decoding, enum flow flow, int64_t address);

/* A jump through a table of cases, which lies at `table`. */
void arm_switch(const struct arm_decoding *decoding, enum case_format format, uint32_t table);

struct arm_transfer {
    bool loads, adds, offset_first, writes_back;
    unsigned base;
    bool has_index; /* a register gives the offset */
    uint32_t offset;
};

/* The register is REGISTER_NONE for a transfer that only moves its base. */
void arm_transfer_word(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned reg);
void arm_transfer_narrow(const struct arm_decoding *decoding, struct arm_transfer transfer,
                         unsigned reg);
void arm_transfer_pair(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned first, unsigned second);
/* ldm, stm, push and pop. The transfer's offset is not used. */
void arm_transfer_list(const struct arm_decoding *decoding, struct arm_transfer transfer,
                       unsigned list);

/* The fields that most 32-bit loads and stores have in the same bits. */
struct arm_transfer arm_usual_transfer(uint32_t code, uint32_t offset);

/* Floating-point and vector instructions, whose low 24 or 28 bits are the same in both sets. */
void arm_decode_coprocessor(const struct arm_decoding *decoding, uint32_t code);
void arm_decode_vector_transfer(const struct arm_decoding *decoding, uint32_t code);

/* Whether it matters to a walk if the instruction's condition fails. */
bool arm_moves_pc_or_sp(const struct instruction *instruction);

#endif
