/* A machine instruction, reduced to what moves the pc, the stack and the saved registers. */
#ifndef FAULTLINE_UNWINDER_INSTRUCTION_H
#define FAULTLINE_UNWINDER_INSTRUCTION_H

#include <stdint.h>

/* Pseudo-registers, used alongside the indexes of cpu->registers. */
enum {
    REGISTER_NONE = 0xff,    /* as a base, zero: the offset is a constant or an absolute address */
    REGISTER_UNKNOWN = 0xfe, /* as a base, a value that cannot be worked out */
};

enum effect_kind {
    EFFECT_SET,        /* reg = base + offset */
    EFFECT_LOAD,       /* reg = the word at base + offset */
    EFFECT_STORE,      /* the word at base + offset = reg */
    EFFECT_ADD,        /* reg = base + the register whose index is `offset` */
    EFFECT_SUBTRACT,   /* reg = base - that register */
    EFFECT_LOAD_LIST,  /* a LOAD of each register in `list`, from consecutive words */
    EFFECT_STORE_LIST, /* likewise. Both leave `reg` at 0 */
};

struct effect {
    uint8_t kind, reg, base;
    uint16_t list;
    int64_t offset;
};

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* to the destination, or on to the next instruction */
    FLOW_JUMP,
    FLOW_CALL, /* its own push or link is implied, and is not among the effects */
    FLOW_RETURN,
    FLOW_TRAP,   /* execution does not go on */
    FLOW_HALT,   /* the trap with which start-up code ends, where there is a special one */
    FLOW_SWITCH, /* to one of the cases in the table at the destination */
};

/* What each entry of a switch's table is. Distances count from the table's start. */
enum case_format {
    CASE_BYTE,     /* a distance in halfwords */
    CASE_HALFWORD, /* likewise */
    CASE_OFFSET,   /* a distance in bytes, in a signed word */
    CASE_ADDRESS,
    CASE_INSTRUCTION, /* a jump */
};

enum { INSTRUCTION_SIZE_LIMIT = 16, INSTRUCTION_EFFECT_LIMIT = 3 };

/* A decoder must report effects on sp, the frame pointer and the link register, and the saving and
 * restoring of preserved registers. It may leave out all other effects. */
struct instruction {
    uint8_t size;
    uint8_t flow;
    uint8_t effect_count;
    uint8_t case_format;
    uint8_t conditional_size;  /* this many bytes from here on run only if one condition holds */
    struct effect destination; /* a SET or LOAD of the pc, worked out before the effects */
    struct effect effects[INSTRUCTION_EFFECT_LIMIT]; /* applied in order */
};

static inline void instruction_add_effect(struct instruction *instruction, enum effect_kind kind,
                                          unsigned reg, unsigned base, int64_t offset)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){(uint8_t)kind, (uint8_t)reg, (uint8_t)base, .offset = offset};
}

static inline void instruction_set_flow(struct instruction *instruction, enum flow flow,
                                        enum effect_kind kind, unsigned base, int64_t offset)
{
    instruction->flow = (uint8_t)flow;
    instruction->destination =
        (struct effect){(uint8_t)kind, REGISTER_NONE, (uint8_t)base, .offset = offset};
}

#endif
