/* Where control can go in a function's machine code. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_FLOW_H
#define FAULTLINE_ANALYSIS_GROUPING_FLOW_H

#include "analysis/grouping/callee.h"
#include "analysis/walk/stored_module.h"
#include "unwinder/instruction.h"
#include "unwinder/walk.h"

/* The code of one module in a stored process. */
struct flow_code {
    const struct walk_target *target;
    const struct stored_module *module;
    struct arena *arena; /* for paths */
};

enum { FLOW_PATH_LIMIT = 96, FLOW_WAY_LIMIT = 4 };

struct flow_step {
    uint64_t address;
    uint32_t way_count; /* of ways into it, or 0 unless all are known */
    uint32_t previous[FLOW_WAY_LIMIT];
};

/* Instructions that ran one after the other. The last is the site. */
struct flow_path {
    uint64_t *addresses;
    size_t count;
    const struct flow_step *steps; /* of the function, if the path can be made longer */
    uint32_t first;                /* among those */
};

/* A branch of which one way can return, and the other leads to the site and cannot. */
struct flow_decision {
    uint64_t branch, fatal_way;
    uint32_t distance; /* to the site, in instructions */
    /* What must have run if this branch did; empty if the way on to the site forks. */
    struct flow_path path;
};

enum { FLOW_DECISION_LIMIT = 128, FLOW_TAIL_CALL_LIMIT = 32, FLOW_TWIN_LIMIT = 16 };

struct flow_summary {
    uint64_t entry;
    bool reaches_site;
    bool assumes_site; /* it is reached only if a switch leads straight into its function */
    bool returns;      /* on some path that does not pass the site */
    struct flow_decision decisions[FLOW_DECISION_LIMIT]; /* the nearest first */
    size_t decision_count;
    bool has_switch;                 /* whose cases may have ways in that are not known */
    struct flow_path approach;       /* that every way to the site ends in */
    uint64_t twins[FLOW_TWIN_LIMIT]; /* other calls of the function that the site calls */
    size_t twin_count;
    /* Jumps to another module or through a pointer. The count may exceed the limit. */
    size_t tail_call_count;
    uint64_t tail_calls[FLOW_TAIL_CALL_LIMIT];
};

/* Follows every path from `entry`, through jumps but not into calls or catch blocks. A path ends at
 * the instruction that holds the address `site`. Code that cannot be read counts as returning, and
 * so does a tail call. With a `site` of 0, a tail call does not, and a jump to any other function
 * is one. */
struct flow_summary flow_follow(const struct flow_code *code, uint64_t entry, uint64_t site);

/* The number of ways by which a path can be made longer. One of them must have run. */
size_t flow_count_ways(const struct flow_path *path);

/* The path from further back by one of those ways. It begins where ways join again. */
struct flow_path flow_extend(const struct flow_path *path, size_t way,
                             uint64_t buffer[FLOW_PATH_LIMIT]);

/* Finds the call that returns to an address, if the instruction itself says what it calls: a
 * function, a PLT stub or a global pointer. */
bool flow_find_named_call(const struct flow_code *code, uint64_t return_address,
                          struct effect *callee);

/* Whether the code at an address makes this call before any branch or return. */
bool flow_runs_into_call(const struct flow_code *code, uint64_t address,
                         const struct effect *callee);

/* Whether it jumps through a pointer before any call, branch or return. */
bool flow_runs_into_pointer_jump(const struct flow_code *code, uint64_t address);

/* Whether the compiler has left no way to go on after the call that returns to an address. */
bool flow_ends_at(const struct flow_code *code, uint64_t return_address);

bool flow_is_in_plt(const struct flow_code *code, uint64_t address);

#endif
