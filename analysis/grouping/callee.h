/* Recognizing the calls of one library function in a module's code. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_CALLEE_H
#define FAULTLINE_ANALYSIS_GROUPING_CALLEE_H

#include "analysis/walk/stored_module.h"
#include "unwinder/instruction.h"
#include "unwinder/walk.h"

/* Each is 0 if the module lacks it. */
struct callee {
    uint64_t address; /* of the module's own copy */
    uint64_t slot;    /* in its global offset table */
};

struct callee callee_find(const struct stored_module *module, const char *symbol);

/* Only the PLT stubs of x86-64 are seen through. */
bool callee_is_called_by(struct callee callee, const struct walk_target *target,
                         const struct instruction *instruction);

/* The symbol of the imported function that a call or a jump goes to, or NULL. */
const char *callee_find_import(const struct stored_module *module, const struct walk_target *target,
                               const struct effect *destination);

#endif
