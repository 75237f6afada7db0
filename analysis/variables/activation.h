/* A machine frame with all that its variables' locations can refer to. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_ACTIVATION_H
#define FAULTLINE_ANALYSIS_VARIABLES_ACTIVATION_H

#include "analysis/variables/process.h"
#include "symbolizer/dwarf/die.h"

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* What debug information says of one address. Finding it out means reading much of a unit, so all
 * frames at that address share it. */
struct address_scopes {
    uint64_t bias;
    Dwarf_Die *scopes;
    size_t scope_count;
    bool in_prologue;

    /* Set by call_site.c and variables.c when they first need them. */
    enum answer has_call_site, may_be_reentered;
    Dwarf_Die call_site;
    struct declared_function *functions;
    size_t function_count;
};

struct activation {
    const struct process *process;
    struct frame frame;
    struct registers registers; /* those whose values in this frame are certain */
    bool has_all_preserved;     /* it is a caller, and lacks only what calls do not preserve */
    uint64_t cfa;               /* the canonical frame address; 0 if unknown */
    struct activation *caller;  /* NULL if unknown */

    /* Set by activation_find_scopes(). */
    struct address_scopes *code; /* NULL only without debug information */
    uint64_t bias;               /* an address in the process, minus the same in DWARF */
    Dwarf_Addr address;          /* in DWARF, within the instruction that the frame was executing */
    Dwarf_Die *scopes;  /* the function, then the blocks and inlined calls that hold `address` */
    size_t scope_count; /* 0 without debug information */
    bool in_prologue;   /* the arguments have yet to reach their places in the frame */
};

/* Fails only if memory ran out. */
bool activation_find_scopes(struct activation *activation);

/* gcc keeps values in scratch registers across a call to a function of the same unit that leaves
 * them alone, and its locations name such a register during the call only then. Gives those
 * registers to a caller for which this holds. */
void activation_pass_scratch_registers(const struct activation *callee, struct activation *caller);

#endif
