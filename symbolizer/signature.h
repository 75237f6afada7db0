/* One name for one bug. */
#ifndef FAULTLINE_SYMBOLIZER_SIGNATURE_H
#define FAULTLINE_SYMBOLIZER_SIGNATURE_H

#include "symbolizer/analysis.h"

/* Sets the culprit, the signature and the title of a diagnosed report. */
void signature_make(struct analysis *analysis);

#endif
