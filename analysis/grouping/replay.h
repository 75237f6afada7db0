/* Running the last instructions before a frame's call again, to compare them with the report.
 *
 * Only x86-64 code is understood. For other CPUs nothing is learnt. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_REPLAY_H
#define FAULTLINE_ANALYSIS_GROUPING_REPLAY_H

#include "analysis/grouping/flow.h"

/* A frame of the crashed thread. */
struct replay_frame {
    const struct flow_code *code;
    const struct report *report;
    struct registers registers; /* those that a walk recovers; none if it misses the frame */
};

struct replay_frame replay_find_frame(const struct flow_code *code, const struct report *report,
                                      const struct frame *frame);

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

/* Where the call through a pointer at the end of a path went, or 0. */
uint64_t replay_find_callee(const struct replay_frame *frame, const struct flow_path *path);

#endif
