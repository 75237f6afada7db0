/* The DWARF expressions of CFI, which libdw parses but leaves to its callers to evaluate. */
#ifndef FAULTLINE_ANALYSIS_WALK_CFI_EXPRESSION_H
#define FAULTLINE_ANALYSIS_WALK_CFI_EXPRESSION_H

#include "unwinder/walk.h"

#include <elfutils/libdw.h>

struct cfi_inputs {
    const struct walk_target *target;
    const struct registers *registers;
    uint64_t cfa;
};

bool cfi_read_register(const struct cfi_inputs *inputs, uint64_t dwarf_number, uint64_t *value);

/* *is_value tells a value from the address of one. Fails on branches and other rare operations. */
bool cfi_evaluate(const struct cfi_inputs *inputs, const Dwarf_Op *operations, size_t count,
                  uint64_t *result, bool *is_value);

#endif
