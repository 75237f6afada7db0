/* Applying the CFI that libdw has looked up, for any CPU. */
#ifndef FAULTLINE_ANALYSIS_WALK_DWARF_CFI_H
#define FAULTLINE_ANALYSIS_WALK_DWARF_CFI_H

#include "unwinder/walk.h"

#include <elfutils/libdw.h>

/* As step_cfi in struct walk_accessors. */
enum step_result dwarf_cfi_step(const struct walk_target *target, Dwarf_Frame *rules,
                                const struct walk_frame *callee, struct walk_frame *caller);

#endif
