/* Finding recursion in a stack. */
#ifndef FAULTLINE_ANALYSIS_RECURSION_H
#define FAULTLINE_ANALYSIS_RECURSION_H

#include "analysis/frames.h"

enum { RECURSION_PERIOD_LIMIT = 32, RECURSION_CYCLE_LIMIT = 8 };

/* `period` frames, and then `repeats` more rounds of the same functions. */
struct recursion_run {
    size_t period, repeats;
};

/* The longest run that starts at the first of these frames; all zero if none is worth folding. */
struct recursion_run recursion_find_run(const struct analysis_frame *frames, size_t count);

/* The functions that make a deep stack deep, however irregularly they call each other. */
struct recursion_cycle {
    const struct analysis_frame *frames[RECURSION_CYCLE_LIMIT]; /* callers first */
    size_t count;
    bool has_more;
};

/* The result does not depend on which function of the cycle the stack ran out in. */
struct recursion_cycle recursion_find_cycle(const struct analysis_thread *thread);

#endif
