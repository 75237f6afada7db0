/* For targets that have no libunwind. */
#include "unwinder/libunwind/live_cfi.h"

void live_cfi_load(void) {}

const char *live_cfi_problem(void)
{
    return NULL;
}

const struct live_cfi_entry *live_cfi_find(struct live_cfi *cfi, uint64_t address)
{
    static const struct live_cfi_entry none;
    (void)cfi, (void)address;
    return &none;
}

enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller)
{
    (void)cfi, (void)address, (void)callee, (void)caller;
    return STEP_NONE;
}
