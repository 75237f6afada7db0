/* What the machine code says about who is to blame, beyond what the stack shows.
 *
 * A function that cannot return is only a helper: the blame belongs to the one that chose to call
 * it. And a function that ended in a tail call has no frame, though it passed the bad argument. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_EVIDENCE_H
#define FAULTLINE_ANALYSIS_GROUPING_EVIDENCE_H

#include <stdbool.h>
#include <stddef.h>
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

static inline bool evidence_is_branch(const struct evidence *evidence)
{
    return evidence->kind == EVIDENCE_BRANCH || evidence->kind == EVIDENCE_TEST ||
           evidence->kind == EVIDENCE_METHOD;
}

struct analysis;
struct analysis_frame;

/* For a diagnosed report. Fails if the code of a frame that matters is not at hand. */
bool evidence_gather(const struct analysis *analysis, struct evidence *evidence);

/* Looks for functions that left the crashed thread's stack just inside a machine frame, given its
 * innermost function: the last that jumped, and then the one that the frame called. Where code is
 * missing, it gives `stored` if that is about this frame. Returns their number. */
size_t evidence_find_tail_calls(const struct analysis *analysis, const struct analysis_frame *frame,
                                const struct evidence *stored, struct evidence found[2]);

#endif
