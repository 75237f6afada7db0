/* Follows every path through a piece of code, depth first, keeping track of what the instructions
 * do to the registers and the stack. Calls are stepped over. The work is bounded. */
#ifndef FAULTLINE_UNWINDER_METHODS_SIMULATOR_H
#define FAULTLINE_UNWINDER_METHODS_SIMULATOR_H

#include "unwinder/methods/code.h"

enum { TRACE_FORK_LIMIT = 128, TRACE_UNDO_LIMIT = 192, TRACE_STORE_LIMIT = 40 };

/* Values from here up for 2^56 are no addresses, and can stand for what is not known yet. */
#define TRACE_SYMBOL_BASE UINT64_C(0xa500000000000000)

static inline bool trace_is_symbol(uint64_t value)
{
    return value >> 56 == TRACE_SYMBOL_BASE >> 56;
}

/* The part of a path's state that is cheap to copy at a fork. */
struct trace_path {
    uint64_t pc;
    uint64_t known; /* as in struct registers */
    uint8_t undo_count, store_count;
    bool link_is_spent; /* a call was the last to write the link register */
    uint8_t call_phase; /* 1 + sp modulo the stack's alignment at calls; 0 before one */
};

struct trace_store {
    uint64_t address, value;
    bool known;
};

struct trace {
    struct walk_cursor *cursor;
    /* These may be set after trace_begin(). */
    uint64_t goal;        /* branches toward it are taken first */
    uint64_t barrier;     /* no path runs on into this address */
    bool follow_pointers; /* follow an indirect jump whose destination can be worked out */
    int32_t budget;       /* of instructions */

    struct instruction instruction; /* at path.pc, and not yet carried out */
    struct trace_path path;
    uint64_t value[REGISTER_LIMIT];
    struct trace_store stores[TRACE_STORE_LIMIT];
    bool incomplete; /* some path could not be followed to its end */

    struct code_window window;
    size_t fork_count;
    struct trace_path forks[TRACE_FORK_LIMIT];
    uint64_t undoable; /* registers whose value at the latest fork is in the undo log */
    uint64_t undo_value[TRACE_UNDO_LIMIT];
    uint8_t undo_register[TRACE_UNDO_LIMIT];
    uint8_t visited[2048];
};

void trace_begin(struct trace *trace, struct walk_cursor *cursor, uint64_t pc,
                 const struct registers *registers);

/* Says that a call has been made with sp where it is now. */
void trace_note_call(struct trace *trace);

/* Moves to the next instruction, on this path or another. Returns false when none is left. */
bool trace_next(struct trace *trace);

/* Whether the instruction is a return, or a jump through a pointer, which may be a tail call. */
bool trace_is_at_exit(const struct trace *trace);

/* Carries out such an exit, and gives the pc, sp and preserved registers that the caller would see.
 * Fails if sp is unknown. The path ends here. */
bool trace_take_exit(struct trace *trace, struct registers *caller);

static inline bool trace_knows(const struct trace *trace, unsigned index)
{
    return index < REGISTER_LIMIT && (trace->path.known >> index & 1);
}

#endif
