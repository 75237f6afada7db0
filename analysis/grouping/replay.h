/* Running the last instructions before a frame's call again, to compare them with the report.
 *
 * Only x86-64 code is understood. For other CPUs nothing is learnt. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_REPLAY_H
#define FAULTLINE_ANALYSIS_GROUPING_REPLAY_H

#include "analysis/grouping/emulator.h"

/* A frame of the crashed thread. */
struct replay_frame {
    const struct flow_code *code;
    const struct report *report;
    struct registers registers; /* those that a walk recovers; none if it misses the frame */
    bool was_interrupted;       /* so it has made no call that could change its other registers */
    struct range private_stack; /* its part of the stack, if no callee can write there */
};

/* `entry` is where the frame's function begins. */
struct replay_frame replay_find_frame(const struct flow_code *code, const struct report *report,
                                      const struct frame *frame, uint64_t entry);

/* In rising order of how well a path explains the frame. */
enum replay_verdict {
    REPLAY_REFUTED,  /* a register has another value, or a branch would have gone the other way */
    REPLAY_DOUBTFUL, /* so on one way there, or a constant that it stores is not in memory */
    REPLAY_POSSIBLE,
    REPLAY_SUPPORTED, /* a constant that it stores, or an address that it loads, is still there */
    REPLAY_CONFIRMED, /* the decisive test holds */
};

enum replay_verdict replay_judge(const struct replay_frame *frame,
                                 const struct flow_decision *decision);

/* Whether the report refutes every way to a path, as far back as they can be followed. It tries
 * `budget` paths at most. */
bool replay_refutes_all_ways(const struct replay_frame *frame, const struct flow_path *path,
                             unsigned budget);

/* The constants that the last function which a path called has put in its own frame, as it does
 * with an argument whose address it takes. That frame is gone, but parts of it may be intact. */
struct replay_spills {
    struct replay_spill {
        uint64_t address, value;
    } items[EMULATOR_SPILL_LIMIT];
    size_t count;
};

struct replay_spills replay_find_spills(const struct replay_frame *frame,
                                        const struct flow_path *path);

/* Where the call at the end of a path may have gone: to one function if the report holds the
 * pointer where the callee cannot have changed it, or to any of a constant table. Returns their
 * number, or 0 if that is not known. */
size_t replay_find_callees(const struct replay_frame *frame, const struct flow_path *path,
                           uint64_t *callees, size_t limit);

/* Where that call went on to, if `callee` does no more than jump through a pointer; else 0. */
uint64_t replay_find_forwarding(const struct replay_frame *frame, const struct flow_path *path,
                                uint64_t callee);

#endif
