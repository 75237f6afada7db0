/* Writing the line that summary.h describes. */
#ifndef FAULTLINE_COLLECTOR_ANALYZER_WRITE_SUMMARY_H
#define FAULTLINE_COLLECTOR_ANALYZER_WRITE_SUMMARY_H

#include "analysis/analysis.h"

bool write_summary(const struct analysis *analysis, FILE *out, struct faultline_error *error);

#endif
