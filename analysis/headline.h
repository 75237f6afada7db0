/* What a list says of one report. */
#ifndef FAULTLINE_ANALYSIS_HEADLINE_H
#define FAULTLINE_ANALYSIS_HEADLINE_H

#include "analysis/analysis.h"
#include "report/summary.h"

enum { HEADLINE_FIELD_LIMIT = 256 }; /* bytes in each string, which is printable and never NULL */

struct headline {
    uint64_t time;
    const char *kind; /* report_kind_name() */
    const char *product, *version;
    const char *signal;    /* its name, or "" */
    const char *cause;     /* the diagnosis's kind; "" for a report that was not analyzed */
    const char *top_frame; /* a function, or else module+offset */
    const char *signature; /* "" like the cause */
};

/* The strings go into the arena, whose `exhausted` tells of failure. */
struct headline headline_from_summary(struct arena *arena, const struct report_summary *summary);
struct headline headline_from_analysis(struct arena *arena, const struct analysis *analysis);

#endif
