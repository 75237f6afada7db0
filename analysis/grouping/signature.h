/* One name for one bug: docs/grouping.md describes what goes into it. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_SIGNATURE_H
#define FAULTLINE_ANALYSIS_GROUPING_SIGNATURE_H

#include "analysis/analysis.h"

/* Sets the culprit, the signature, the title and the call path of a diagnosed report. */
void signature_make(struct analysis *analysis);

#endif
