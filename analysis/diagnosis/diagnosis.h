/* Why a report was made, in one sentence, from evidence that the report holds. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_DIAGNOSIS_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_DIAGNOSIS_H

#include "analysis/analysis.h"

/* Sets analysis->diagnosis, once the crashed thread's frames are named. What the evidence does not
 * show is "unknown". */
void diagnosis_make(struct analysis *analysis);

#endif
