/* What a list says of one report. It is also the first line of the report's .resolved companion. */
#ifndef FAULTLINE_STORE_LISTING_HEADLINE_H
#define FAULTLINE_STORE_LISTING_HEADLINE_H

#include "report/summary.h"

#include <stdio.h>

enum {
    HEADLINE_FIELD_LIMIT = 256,                     /* bytes in each string */
    HEADLINE_LINE_LIMIT = 8 * HEADLINE_FIELD_LIMIT, /* bytes in the stored line */
};

/* The strings are printable and never NULL. */
struct headline {
    uint64_t time;
    const char *kind; /* report_kind_name() */
    const char *product, *version;
    const char *signal;      /* its name, or "" */
    const char *cause;       /* the diagnosis's kind; "" for a report that was not analyzed */
    const char *top_frame;   /* a function, or else module+offset */
    const char *signature;   /* "" like the cause */
    const char *call_path;   /* that function and its callers; may be "" */
    uint64_t rules_stamp;    /* of the grouping rules behind the last three; 0 if unknown */
    const char *fingerprint; /* the application's own name for the group, or "" */
};

/* The strings go into the arena, whose `exhausted` tells of failure. */
struct headline headline_from_summary(struct arena *arena, const struct report_summary *summary);

/* Reads the first line of a .resolved companion. Fails if it is damaged or of another version. */
bool headline_parse(struct arena *arena, const char *bytes, size_t size, struct headline *headline);
void headline_write(const struct headline *headline, FILE *out);

#endif
