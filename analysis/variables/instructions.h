/* The instructions around the one at which a thread stopped. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_INSTRUCTIONS_H
#define FAULTLINE_ANALYSIS_VARIABLES_INSTRUCTIONS_H

#include "analysis/variables/disassembler.h"
#include "analysis/variables/inspect.h"
#include "analysis/variables/process.h"
#include "unwinder/walk.h"

/* Adds them, or the reason why there are none. Running out of memory shows in the arena. */
void instructions_inspect(struct inspection *inspection, const struct process *process,
                          const struct walk_target *target, const struct disassembler *disassembler,
                          const struct stack *stack);

#endif
