/* Running a path of x86-64 code on symbols, without knowing the state in which it began. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_EMULATOR_H
#define FAULTLINE_ANALYSIS_GROUPING_EMULATOR_H

#include "analysis/grouping/values.h"
#include "unwinder/arch/x86_64_layout.h"

/* Registers have their numbers in machine code. A call may change those in the mask. */
enum { EMULATOR_REGISTER_COUNT = 16, EMULATOR_SCRATCH = 0x0fc7, EMULATOR_SPILL_LIMIT = 4 };

/* What the flags hold: `left` minus `right`. */
struct comparison {
    struct term left, right;
    unsigned size; /* 0 if the flags are unknown */
};

struct emulator {
    struct values values;
    struct term registers[EMULATOR_REGISTER_COUNT];
    struct comparison flags;
    struct condition {
        struct comparison flags;
        uint64_t branch;
        unsigned code; /* of the condition that must have held, as in a jump's opcode */
    } conditions[FLOW_PATH_LIMIT];
    size_t condition_count;
    size_t first_fresh_condition; /* the flags have not changed since this one was tested */
    struct values_store spills[EMULATOR_SPILL_LIMIT]; /* the constants in the last callee's frame */
    size_t spill_count;
    bool notes_spills;

    struct x86_layout layout; /* of the instruction in hand */
    const uint8_t *bytes;     /* of that instruction */
    uint64_t end;             /* likewise */
};

/* Runs a path up to its last instruction, which it leaves in hand. `emulator` begins zeroed, but
 * for `notes_spills`. Fails for other CPUs. */
bool emulator_run(struct emulator *emulator, const struct flow_code *code,
                  const struct report *report, const struct flow_path *path);

bool emulator_is_at_call(const struct emulator *emulator);

/* Of the call or jump in hand. */
struct term emulator_read_destination(struct emulator *emulator);

/* Makes a call, and runs the callee up to the first instruction that does not go straight on. That
 * is left in hand. */
bool emulator_enter(struct emulator *emulator, uint64_t address);

#endif
