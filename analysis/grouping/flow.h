/* Where control can go in a function's machine code. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_FLOW_H
#define FAULTLINE_ANALYSIS_GROUPING_FLOW_H

#include "analysis/walk/stored_module.h"
#include "unwinder/instruction.h"
#include "unwinder/walk.h"

/* The code of one module in a stored process. */
struct flow_code {
    const struct walk_target *target;
    const struct stored_module *module;
    struct arena *arena; /* for paths */
};

enum { FLOW_PATH_LIMIT = 48 };

/* Instructions that ran one after the other. The last is the site. */
struct flow_path {
    uint64_t *addresses;
    size_t count;
};

/* A branch of which one way can return, and the other leads to the site and cannot. */
struct flow_decision {
    uint64_t branch, fatal_way;
    uint32_t distance; /* to the site, in instructions */
    /* What must have run if this branch did; empty if the way on to the site forks. */
    struct flow_path path;
    struct flow_path longer[2]; /* the same from further back, where two ways join at its start */
};

enum { FLOW_DECISION_LIMIT = 128 };

struct flow_summary {
    bool reaches_site;
    bool returns; /* on some path that does not pass the site */
    struct flow_decision decisions[FLOW_DECISION_LIMIT]; /* the nearest first */
    size_t decision_count;
    struct flow_path approach; /* that every way to the site ends in */
    /* Jumps to another module or through a pointer, and one of them at each end of the search. */
    size_t tail_call_count;
    uint64_t tail_calls[2];
};

/* Follows every path from `entry`, through jumps but not into calls or catch blocks. A path ends at
 * the instruction that holds the address `site`. Code that cannot be read counts as returning, and
 * so does a tail call unless `site` is 0. */
struct flow_summary flow_follow(const struct flow_code *code, uint64_t entry, uint64_t site);

/* Finds the call that returns to an address, if the instruction itself says what it calls: a
 * function, a PLT stub or a global pointer. */
bool flow_find_named_call(const struct flow_code *code, uint64_t return_address,
                          struct effect *callee);

/* Whether the code at an address makes this call before any branch or return. */
bool flow_runs_into_call(const struct flow_code *code, uint64_t address,
                         const struct effect *callee);

/* Whether the compiler has left no way to go on after the call that returns to an address. */
bool flow_ends_at(const struct flow_code *code, uint64_t return_address);

bool flow_is_in_plt(const struct flow_code *code, uint64_t address);

#endif
