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

/* What lies before a supposed return address. Instructions of varying size can be read backward in
 * more than one way, so a site may both have a destination and be indirect. */
struct call_site {
    bool unseen;          /* it may be code, but its bytes are out of reach */
    bool indirect;        /* it may have called anything */
    uint64_t destination; /* 0 if unknown */
};

struct call_site code_call_before(const struct walk_target *target, uint64_t return_address);

static inline bool call_site_is_call(struct call_site site)
{
    return site.indirect || site.destination != 0;
}

/* Whether the address follows a call in the first straight run of code at an entry point. */
bool code_returns_to_entry(const struct walk_target *target, uint64_t return_address);

#endif
