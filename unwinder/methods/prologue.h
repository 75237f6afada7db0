/* Finding a frame's layout by following the code from a function's start to the pc. */
#ifndef FAULTLINE_UNWINDER_METHODS_PROLOGUE_H
#define FAULTLINE_UNWINDER_METHODS_PROLOGUE_H

#include "unwinder/methods/step.h"

/* Supposes that the callee was entered at `start`, through any stubs and tail calls. VALID: a path
 * leads to its pc and gives a plausible *caller. INVALID: it cannot have been entered there. */
enum verdict prologue_find_caller(const struct step *step, uint64_t start,
                                  struct walk_frame *caller);

/* The same by the first path, taking whatever lies where the return address should. */
bool prologue_undo(const struct step *step, uint64_t start, struct walk_frame *caller);

/* Judges a supposed caller by the call before its pc. A VALID one gains its saved registers. */
enum verdict prologue_judge(const struct step *step, struct walk_frame *caller);

/* A much quicker look: false if the call is not plainly one that can reach the callee. */
bool prologue_is_evident(const struct step *step, const struct walk_frame *caller);

#endif
