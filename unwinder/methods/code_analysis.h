/* Finding a caller by working out from the callee's instructions where its return address is. */
#ifndef FAULTLINE_UNWINDER_METHODS_CODE_ANALYSIS_H
#define FAULTLINE_UNWINDER_METHODS_CODE_ANALYSIS_H

#include "unwinder/methods/step.h"

/* Sets step->caller. */
enum step_result code_analysis_step(struct step *step);

#endif
