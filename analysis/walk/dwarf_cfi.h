/* Applying the CFI that libdw has looked up, for any CPU. */
#ifndef FAULTLINE_ANALYSIS_WALK_DWARF_CFI_H
#define FAULTLINE_ANALYSIS_WALK_DWARF_CFI_H

#include "unwinder/target.h"

#include <elfutils/libdw.h>

/* Implements step_cfi of struct walk_accessors. `bias` is the load bias of the rules' module. */
enum step_result dwarf_cfi_step(const struct walk_target *target, Dwarf_Frame *rules, uint64_t bias,
                                const struct walk_frame *callee, struct walk_frame *caller);

#endif
