/* One step by libunwind, watched through its accessors. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_QUERY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_QUERY_H

#include "unwinder/libunwind/live_cfi.h"

/* Applies the CFI at rule->address, and fills in the rest of the zeroed rule. */
enum step_result query_step(struct live_cfi *cfi, struct live_cfi_rule *rule,
                            const struct walk_frame *callee, struct walk_frame *caller);

#endif
