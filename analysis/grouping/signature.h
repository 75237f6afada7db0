/* One name for one bug. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_SIGNATURE_H
#define FAULTLINE_ANALYSIS_GROUPING_SIGNATURE_H

#include "analysis/analysis.h"

/* Sets the culprit, the signature and the title of a diagnosed report. */
void signature_make(struct analysis *analysis);

#endif
