/* Finding a frame's caller by following the code from the pc to where the function returns. This
 * needs neither symbols nor the function's start. */
#ifndef FAULTLINE_UNWINDER_METHODS_EPILOGUE_H
#define FAULTLINE_UNWINDER_METHODS_EPILOGUE_H

#include "unwinder/methods/step.h"

/* Sets step->caller, with a trust of valid or likely. */
enum step_result epilogue_step(struct step *step);

/* Whether the code at `pc` is in a known function, and cannot return from it. */
bool epilogue_never_returns(struct walk_cursor *cursor, uint64_t pc);

#endif
