/* Recognizing the calls of one library function in a module's code. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_CALLEE_H
#define FAULTLINE_ANALYSIS_GROUPING_CALLEE_H

#include "analysis/walk/stored_module.h"
#include "unwinder/instruction.h"
#include "unwinder/walk.h"

/* Linkers put the relative relocations first, in order of address, and a large program has
 * millions. Counts those for addresses below a limit, without reading them all. */
size_t callee_count_relative(Elf_Data *relocations, uint64_t below);

/* Each is 0 if the module lacks it. */
struct callee {
    uint64_t address; /* of the module's own copy */
    uint64_t slot;    /* in its global offset table */
};

struct callee callee_find(const struct stored_module *module, const char *symbol);

/* Whether an instruction calls it. Only the PLT stubs of x86-64 are seen through. */
bool callee_is_called(struct callee callee, const struct walk_target *target,
                      const struct instruction *instruction);

/* The symbol of the imported function that a call or a jump goes to, or NULL. */
const char *callee_find_import(const struct stored_module *module, const struct walk_target *target,
                               const struct effect *destination);

/* The same, or else the symbol of the module's own function there. */
const char *callee_find_name(const struct stored_module *module, const struct walk_target *target,
                             const struct effect *destination);

#endif
