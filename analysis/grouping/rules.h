/* A store's rules file, which names frames that are never to be blamed. See docs/grouping.md. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_RULES_H
#define FAULTLINE_ANALYSIS_GROUPING_RULES_H

#include "analysis/frames.h"
#include "base/error.h"

#define GROUPING_RULES_NAME "grouping.rules"

/* Raise it with any change that gives a stored report another signature. */
#define GROUPING_VERSION 6

enum rule_target { RULE_FUNCTION, RULE_MODULE, RULE_FILE, RULE_TARGET_COUNT };

struct grouping_rule {
    enum rule_target target;
    const char *pattern;
    const char *short_pattern; /* without the "()" that people write after a function's name */
};

struct grouping_rules {
    struct grouping_rule *items;
    size_t count;
    uint64_t stamp; /* a hash of the rules and of GROUPING_VERSION */
};

/* Reads the rules of a store, which may be NULL or have none. The error names the first bad line.
 * Even then `rules` is usable, and holds the lines that were good. */
bool grouping_rules_load(struct grouping_rules *rules, struct arena *arena, const char *store,
                         struct faultline_error *error);

bool grouping_rules_skip(const struct grouping_rules *rules, const struct analysis_frame *frame);

#endif
