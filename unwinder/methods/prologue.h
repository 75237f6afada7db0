/* Finding a frame's layout by following the code from a function's start to the pc. */
#ifndef FAULTLINE_UNWINDER_METHODS_PROLOGUE_H
#define FAULTLINE_UNWINDER_METHODS_PROLOGUE_H

#include "unwinder/methods/step.h"

/* Assumes that the callee was entered at `start`, perhaps through stubs and tail calls. Returns
 * VALID if a path leads to its pc and gives a plausible *caller, and INVALID if no path can. */
enum verdict prologue_find_caller(const struct step *step, uint64_t start,
                                  struct walk_frame *caller);

/* Like prologue_find_caller(), but takes the first path and does not check the return address. */
bool prologue_undo(const struct step *step, uint64_t start, struct walk_frame *caller);

/* Checks that the call before a candidate's pc leads to the callee. If the verdict is VALID, it
 * also restores the candidate's saved registers. */
enum verdict prologue_check_caller(const struct step *step, struct walk_frame *caller);

/* A much quicker check. Returns false if only prologue_check_caller() can tell. */
bool prologue_check_quickly(const struct step *step, const struct walk_frame *caller);

#endif
