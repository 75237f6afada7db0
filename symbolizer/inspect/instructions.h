/* The instructions around the one at which a thread stopped. */
#ifndef FAULTLINE_SYMBOLIZER_INSPECT_INSTRUCTIONS_H
#define FAULTLINE_SYMBOLIZER_INSPECT_INSTRUCTIONS_H

#include "symbolizer/inspect/disassembler.h"
#include "symbolizer/inspect/inspect.h"
#include "symbolizer/inspect/process.h"
#include "unwinder/walk.h"

/* Adds them, or the reason why there are none. Running out of memory shows in the arena. */
void instructions_inspect(struct inspection *inspection, const struct process *process,
                          const struct walk_target *target, const struct disassembler *disassembler,
                          const struct stack *stack);

#endif
