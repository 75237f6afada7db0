/* The headline of a report that has been analyzed. */
#ifndef FAULTLINE_ANALYSIS_HEADLINE_H
#define FAULTLINE_ANALYSIS_HEADLINE_H

#include "analysis/analysis.h"
#include "store/listing/headline.h"

/* The strings go into the arena, whose `exhausted` tells of failure. */
struct headline headline_from_analysis(struct arena *arena, const struct analysis *analysis);

#endif
