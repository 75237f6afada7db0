/* The likely cause of a report. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_RESULT_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_RESULT_H

#include <stdbool.h>
#include <stddef.h>

enum { DIAGNOSIS_EVIDENCE_LIMIT = 6 };

struct diagnosis {
    const char *kind;    /* "null-dereference", "unknown"...: docs/json.md lists them */
    const char *message; /* one sentence */
    const char *subject; /* what tells two of one kind apart, such as the asserted condition */
    const char *evidence[DIAGNOSIS_EVIDENCE_LIMIT];
    size_t evidence_count;
    bool quotes_message; /* the report's fatal message is part of the cause */
};

#endif
