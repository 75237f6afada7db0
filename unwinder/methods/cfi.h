/* Finding a caller by call frame information (CFI), and checking the answer against the code. */
#ifndef FAULTLINE_UNWINDER_METHODS_CFI_H
#define FAULTLINE_UNWINDER_METHODS_CFI_H

#include "unwinder/methods/step.h"

/* Sets step->caller. It also steps through signal frames, which need no CFI. */
enum step_result cfi_step(struct step *step);

#endif
