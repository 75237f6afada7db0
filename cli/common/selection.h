/* The options with which `list` and `prune` choose reports. */
#ifndef FAULTLINE_CLI_COMMON_SELECTION_H
#define FAULTLINE_CLI_COMMON_SELECTION_H

#include "cli/common/command.h"
#include "store/listing/listing.h"

struct selection {
    struct listing_filter filter;
    const char *since, *older_than;
    struct argument_list states, annotations;
};
extern struct selection selection;

/* clang-format off */
#define SELECTION_OPTIONS \
    {"program", 'p', "NAME", "only this program's reports", \
     .string = &selection.filter.product}, \
    {"release", 0, "VERSION", "only this version's", \
     .string = &selection.filter.version}, \
    {"cause", 0, "TEXT", "only causes or signals with this in their name", \
     .string = &selection.filter.cause}, \
    {"frame", 0, "TEXT", "only top frames with this in their name", \
     .string = &selection.filter.frame}, \
    {"signature", 0, "HEX", "only this group of `list --group`", \
     .string = &selection.filter.signature}, \
    {"annotation", 0, "KEY=VALUE", "only those with exactly this annotation; may be repeated", \
     .list = &selection.annotations}, \
    {"state", 0, "STATE", "only pending, sent or rejected ones; may be repeated", \
     .list = &selection.states}, \
    {"since", 0, "AGE", "only newer than 90m, 12h, 7d... or a date", \
     .string = &selection.since}, \
    {"older-than", 0, "AGE", "only older than that", \
     .string = &selection.older_than}
/* clang-format on */

bool selection_is_given(void);

/* Calls `use` with the reports that match, and returns the exit status. */
int selection_run(bool (*use)(struct listing *listing, const char *root,
                              struct faultline_error *error));

#endif
