/* What the machine code says about who is to blame, beyond what the stack shows.
 *
 * A function that cannot return is only a helper: the blame belongs to the one that chose to call
 * it. And a function that ended in a tail call has no frame, though it passed the bad argument. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_EVIDENCE_H
#define FAULTLINE_ANALYSIS_GROUPING_EVIDENCE_H

#include <stdbool.h>
#include <stdint.h>

/* Resolved frames hold these numbers: add to them, but never renumber. */
enum evidence_kind {
    EVIDENCE_NONE,
    EVIDENCE_CALLER,        /* `frame` is the first that is not a helper */
    EVIDENCE_UNCONDITIONAL, /* that too, though it cannot return either */
    EVIDENCE_BRANCH,        /* that too, and what chose to fail holds both addresses */
    EVIDENCE_TAIL_CALL,     /* `frame` called a function that left by one of the addresses */
    EVIDENCE_TEST,          /* like a branch, but the innermost function there only made the test */
    EVIDENCE_THROW,         /* `frame` passed on an exception that was thrown at the addresses */
    EVIDENCE_METHOD,        /* like a branch, in a method that only has the name of a check */
    EVIDENCE_KIND_COUNT
};

struct evidence {
    enum evidence_kind kind;
    uint64_t frame; /* its pc, which still identifies it after another walk */
    uint64_t addresses[2];
};

struct analysis;

/* For a diagnosed report. Fails if the code of a frame that matters is not at hand. */
bool evidence_gather(const struct analysis *analysis, struct evidence *evidence);

#endif
