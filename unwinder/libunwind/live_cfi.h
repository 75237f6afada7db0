/* This process's CFI, through libunwind's remote interface, which takes no loader lock.
 *
 * Async-signal-safe and reentrant, apart from live_cfi_load(), with one exception: libunwind maps
 * its own pools, under a mutex that it holds with signals blocked. Where libunwind is missing, no
 * address has CFI. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_LIVE_CFI_H
#define FAULTLINE_UNWINDER_LIBUNWIND_LIVE_CFI_H

#include "unwinder/walk.h"

/* Returns whether libunwind is there. */
bool live_cfi_load(void);

/* In a dying process, whose threads take no more signals: spares each step four system calls. */
void live_cfi_note_dying(void);

struct live_cfi_module {
    struct range range;
    uint64_t eh_frame_hdr;
    bool is_permanent; /* it is known that it cannot be unloaded */
};

/* What the CFI says at one address, if that is as simple as it mostly is. */
struct live_cfi_rule {
    uint64_t address;
    struct range function; /* empty if the address has no CFI */
    bool is_simple;
    uint8_t base;       /* the caller's sp is this register... */
    int32_t cfa_offset; /* ...plus this */
    uint64_t saved;     /* bit N: register N lies at the caller's sp plus saved_at[N] */
    int16_t saved_at[REGISTER_LIMIT];
    bool is_outermost;
    bool is_permanent; /* as its module is */
};

/* One look at the process. Start it zeroed, and set the first four members. */
struct live_cfi {
    const struct walk_target *target;
    bool (*find_module)(void *context, uint64_t address, struct live_cfi_module *module);
    struct live_cfi_rule *rules; /* room for a cache; at least one */
    size_t rule_capacity;
    size_t rules_made;
};

/* As in struct walk_accessors. */
enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller);
bool live_cfi_find_function(struct live_cfi *cfi, uint64_t address, struct range *function);

/* Leaves only the rules that no dlclose() can make stale, which a later look may start with. The
 * first `kept` are known to be such. Returns whether all were. */
bool live_cfi_keep_permanent(struct live_cfi *cfi, size_t kept);

#endif
