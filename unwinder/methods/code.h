/* Reading the target's instructions. */
#ifndef FAULTLINE_UNWINDER_METHODS_CODE_H
#define FAULTLINE_UNWINDER_METHODS_CODE_H

#include "unwinder/rules.h"

/* The bytes last read. Start it with a size of 0. */
struct code_window {
    uint64_t address;
    size_t size;
    uint8_t bytes[96];
};

bool code_decode(const struct walk_target *target, struct code_window *window, uint64_t address,
                 struct instruction *instruction);

/* The size of a FLOW_SWITCH's table, which ends where the code of a case begins. Also gives the
 * case that is nearest before `goal`, if there is any case. */
unsigned code_count_cases(const struct walk_target *target, const struct instruction *instruction,
                          uint64_t goal, uint64_t *likeliest);

/* The call before a candidate return address. Variable-length instructions can be decoded backward
 * in more than one way, so a site may both have a destination and be indirect. */
struct call_site {
    bool unreadable;      /* it may be code, but its bytes cannot be read */
    bool indirect;        /* it may have called anything */
    uint64_t destination; /* 0 if unknown */
};

struct call_site code_call_before(const struct walk_target *target, uint64_t return_address);

static inline bool call_site_is_call(struct call_site site)
{
    return site.indirect || site.destination != 0;
}

/* Whether the address follows a call in the first basic block of an entry point, like _start. */
bool code_returns_to_entry(const struct walk_target *target, uint64_t return_address);

#endif
