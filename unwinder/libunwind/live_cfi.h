/* This process's CFI, read by libunwind. Where libunwind cannot be used, no address has CFI.
 *
 * Apart from live_cfi_load(), all of it is async-signal-safe and reentrant, and never waits. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_LIVE_CFI_H
#define FAULTLINE_UNWINDER_LIBUNWIND_LIVE_CFI_H

#include "unwinder/cfi_rule.h"

void live_cfi_load(void);

/* Returns NULL, or why libunwind is not used, as the end of a sentence: "was not found". It is
 * also NULL on a target for which the handler is built without libunwind. */
const char *live_cfi_problem(void);

struct live_cfi_entry {
    uint64_t address;
    struct range function; /* empty if the address has no CFI */
    struct cfi_rule rule;
};

/* The state of one walk, or of several during which no module is unloaded. Start it zeroed, and
 * set the first four members. */
struct live_cfi {
    const struct walk_target *target;
    bool (*find_module)(void *context, uint64_t address, struct cfi_module *module);
    struct live_cfi_entry *entries; /* room for the latest answers */
    size_t capacity;                /* a power of two */
    size_t count;
    bool was_busy;        /* some CFI was not read, because libunwind's mutex was held */
    bool lacked_register; /* some CFI was not applied, because it needs an unknown register */
};

/* The entry lasts until the next call. */
const struct live_cfi_entry *live_cfi_find(struct live_cfi *cfi, uint64_t address);

/* Implements step_cfi of struct walk_accessors. */
enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller);

#endif
