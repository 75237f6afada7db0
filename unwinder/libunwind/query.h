/* Has libunwind apply the CFI at one address. It uses libunwind's remote interface, which takes no
 * lock of the loader, and never unw_step(), which guesses when it cannot read the CFI. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_QUERY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_QUERY_H

#include "unwinder/cfi_rule.h"

/* unw_dyn_info_t has a load_offset in the middle in libunwind 1.6 to 1.8, and in no other. */
enum table_layout { TABLE_WITH_LOAD_OFFSET, TABLE_WITHOUT_LOAD_OFFSET, TABLE_LAYOUT_COUNT };

struct query {
    const struct walk_target *target; /* only its CPU and `read` are used */
    enum table_layout layout;
    struct cfi_module module;
    uint64_t address;

    /* Set by query_step(). */
    struct range function; /* empty if the address has no CFI */
    bool used_expression;  /* the CFI has a DWARF expression at the address */
    bool lacked_register;  /* libunwind asked for a register that is unknown */
    bool was_busy;         /* libunwind could not be asked, so nothing is known */
};

/* Loads libunwind. Returns NULL, or else why not. */
const char *query_prepare(void);

/* Sets the caller's pc, sp and preserved registers. Its pc is 0 if the CFI says there is none. */
bool query_step(struct query *query, const struct registers *callee, struct registers *caller);

#endif
