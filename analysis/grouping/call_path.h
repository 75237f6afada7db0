/* The function to blame for a crash, and its callers. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_CALL_PATH_H
#define FAULTLINE_ANALYSIS_GROUPING_CALL_PATH_H

#include "analysis/analysis.h"
#include "analysis/grouping/rules.h"

enum { CALL_PATH_LIMIT = 6 };

/* Each function comes once, and only the program's own unless it has none on the stack. */
struct call_path {
    const struct analysis_frame *frames[CALL_PATH_LIMIT]; /* the culprit first */
    size_t count;                                         /* 0 if there is nothing but machinery */
};

/* For a diagnosed report that has a crashed thread. Marks its fatal helpers as machinery. */
struct call_path call_path_find(struct analysis *analysis, const struct grouping_rules *rules);

#endif
