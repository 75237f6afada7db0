/* Simulates every path through a piece of code, depth first, and tracks what the instructions do
 * to the registers and the stack. Calls are stepped over. The work is bounded. */
#ifndef FAULTLINE_UNWINDER_METHODS_SIMULATOR_H
#define FAULTLINE_UNWINDER_METHODS_SIMULATOR_H

#include "unwinder/cursor.h"
#include "unwinder/methods/code.h"

enum { SIMULATOR_FORK_LIMIT = 128, SIMULATOR_UNDO_LIMIT = 192, SIMULATOR_STORE_LIMIT = 40 };

/* The 2^56 values from here up are never addresses, so they can stand for unknown values. */
#define SIMULATOR_SYMBOL_BASE UINT64_C(0xa500000000000000)

static inline bool simulator_is_symbol(uint64_t value)
{
    return value >> 56 == SIMULATOR_SYMBOL_BASE >> 56;
}

/* The part of a path's state that is cheap to copy at a fork. */
struct simulator_path {
    uint64_t pc;
    uint64_t known; /* as in struct registers */
    uint8_t undo_count, store_count;
    bool follows_call;
    bool link_is_clobbered;   /* a call was the last to write the link register */
    uint8_t call_phase;       /* 1 + sp modulo the stack's alignment at calls; 0 before one */
    uint8_t conditional_left; /* bytes of code whose condition the path has taken to hold */
    uint16_t cases_left;      /* at a switch to which the path has come back */
};

struct simulator_store {
    uint64_t address, value;
    bool known;
};

struct simulator {
    struct walk_cursor *cursor;
    /* These may be set after simulator_begin(). */
    uint64_t goal;        /* branches toward it are taken first */
    uint64_t barrier;     /* no path runs on into this address */
    bool follow_pointers; /* follow an indirect jump whose destination can be worked out */
    int32_t budget;       /* of instructions */

    struct instruction instruction; /* at path.pc, and not yet executed */
    struct simulator_path path;
    uint64_t value[REGISTER_LIMIT];
    struct simulator_store stores[SIMULATOR_STORE_LIMIT];
    bool incomplete; /* some path could not be followed to its end */

    struct code_window window;
    size_t fork_count;
    struct simulator_path forks[SIMULATOR_FORK_LIMIT];
    uint64_t undoable; /* registers whose value at the latest fork is in the undo log */
    uint64_t undo_value[SIMULATOR_UNDO_LIMIT];
    uint8_t undo_register[SIMULATOR_UNDO_LIMIT];
    uint8_t visited[2048];
};

void simulator_begin(struct simulator *simulator, struct walk_cursor *cursor, uint64_t pc,
                     const struct registers *registers);

/* Says that a call has been made with sp where it is now. */
void simulator_note_call(struct simulator *simulator);

/* Moves to the next instruction, on this path or another. Returns false when none is left. */
bool simulator_next(struct simulator *simulator);

/* Whether the instruction is a return, or a jump through a pointer, which may be a tail call. */
bool simulator_is_at_exit(const struct simulator *simulator);

/* Says that such a jump may be a switch or a computed goto. The code after it is then followed too.
 */
void simulator_doubt_tail_call(struct simulator *simulator);

/* Executes such an exit, and gives the pc, sp and preserved registers that the caller would see.
 * Fails if sp is unknown. The path ends here. */
bool simulator_take_exit(struct simulator *simulator, struct registers *caller);

static inline bool simulator_knows(const struct simulator *simulator, unsigned index)
{
    return index < REGISTER_LIMIT && (simulator->path.known >> index & 1);
}

#endif
