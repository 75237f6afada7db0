/* Walking a stack: a caller-owned cursor over accessors. Nothing here allocates or dereferences an
 * address of the target, so it is as async-signal-safe as the accessors are. */
#ifndef FAULTLINE_UNWINDER_WALK_H
#define FAULTLINE_UNWINDER_WALK_H

#include "base/range.h"
#include "unwinder/cpu.h"
#include "unwinder/frame.h"

struct walk_frame {
    struct registers registers;
    uint8_t trust; /* enum frame_trust */
    uint8_t flags; /* enum frame_flag */
};

enum step_result {
    STEP_NONE,      /* the method has no answer */
    STEP_CALLER,    /* it has filled in the caller's registers */
    STEP_OUTERMOST, /* the frame has no caller */
};

enum code_kind {
    CODE_NONE,   /* the address cannot be executed */
    CODE_MAYBE,  /* nothing is known about it */
    CODE_PRESENT /* it is executable, though its bytes may be out of reach */
};

struct walk_accessors {
    /* Copies all of the bytes, or fails. */
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    enum code_kind (*classify)(void *context, uint64_t address);

    /* The rest may be NULL. */

    bool (*find_function)(void *context, uint64_t address, struct range *function);
    /* Applies the CFI for `address`. *caller starts as a copy of the callee's preserved registers,
     * and gets FRAME_EXACT_PC if the callee is a signal frame. */
    enum step_result (*step_cfi)(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller);
    /* The end of the mapping that holds a stack address, or 0: another stack may lie beyond it. */
    uint64_t (*find_stack_end)(void *context, uint64_t address);
};

/* A process, live or stored. */
struct walk_target {
    const struct cpu *cpu;
    const struct walk_accessors *accessors;
    void *context;
    uint64_t entry_points[2]; /* of the program and of its loader; 0 if unknown */
    uint64_t deadline;        /* on CLOCK_MONOTONIC, in nanoseconds; 0 for none */
};

enum { WALK_SOUND_LINKS = 64 };

struct walk_cursor {
    const struct walk_target *target;
    struct walk_frame frame;
    uint32_t depth;
    enum stop_reason stop_reason; /* STOP_NOT_WALKED until the walk has stopped */
    struct overwritten_return overwritten;

    const struct return_ring *return_ring; /* the thread's, if it keeps one: set it after begin */
    int return_age;                        /* of its newest entry that the walk has not passed */
    uint32_t stack_switches;
    int64_t fuel; /* how many more instructions and words the fallbacks may examine */
    /* Hashes of a callee's and a caller's pc that have been checked. */
    uint64_t sound_links[WALK_SOUND_LINKS];
};

/* Puts the cursor on the innermost frame. Returns false, with a stop reason, if there is none. */
bool walk_begin(struct walk_cursor *cursor, const struct walk_target *target,
                const struct registers *registers);

/* The same for another thread of the cursor's target, keeping what was learnt about its code. The
 * cursor may also be a zeroed one with only its target set. */
bool walk_restart(struct walk_cursor *cursor, const struct registers *registers);

/* Moves the cursor to the calling frame.
 *
 * Returns false if there is none; cursor->stop_reason tells an ended stack from a lost one. */
bool walk_step(struct walk_cursor *cursor);

/* Walks from where walk_begin() left the cursor, even if that failed, to the end. The frames go
 * into `buffer`; of a longer stack both ends are kept. */
void walk_collect(struct walk_cursor *cursor, struct frame buffer[STACK_FRAME_LIMIT],
                  struct stack *stack);

static inline enum code_kind walk_classify(const struct walk_target *target, uint64_t address)
{
    return target->accessors->classify(target->context, address);
}

/* Reads one word of the target's size and byte order. */
bool walk_read_word(const struct walk_target *target, uint64_t address, uint64_t *value);

/* Sets a register from such a word, or makes it unknown and fails. */
bool walk_load_register(const struct walk_target *target, uint64_t address,
                        struct registers *registers, unsigned index);

#endif
