/* For targets that have no libunwind. */
#include "unwinder/libunwind/live_cfi.h"

bool live_cfi_load(void)
{
    return false;
}

void live_cfi_note_dying(void) {}

enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller)
{
    (void)cfi, (void)address, (void)callee, (void)caller;
    return STEP_NONE;
}

bool live_cfi_find_function(struct live_cfi *cfi, uint64_t address, struct range *function)
{
    (void)cfi, (void)address, (void)function;
    return false;
}

bool live_cfi_keep_permanent(struct live_cfi *cfi, size_t kept)
{
    (void)cfi, (void)kept;
    return false;
}
