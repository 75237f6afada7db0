/* What the CFI says at one address, in a form that is quick to apply. Nearly all CFI has it. */
#ifndef FAULTLINE_UNWINDER_CFI_RULE_H
#define FAULTLINE_UNWINDER_CFI_RULE_H

#include "unwinder/target.h"

/* A loaded module, as far as finding its CFI goes. */
struct cfi_module {
    struct range range;
    uint64_t eh_frame_hdr;
};

enum cfi_rule_kind {
    CFI_RULE_NONE,      /* the address has no CFI */
    CFI_RULE_COMPLEX,   /* it has CFI of another form */
    CFI_RULE_OUTERMOST, /* there is no caller */
    CFI_RULE_SIMPLE,    /* the caller's sp is base + cfa_offset */
    CFI_RULE_INDIRECT,  /* it is stored at base + cfa_offset, as in a realigned or signal frame */
};

struct cfi_rule {
    uint8_t kind; /* enum cfi_rule_kind */
    uint8_t base; /* a register of the callee */
    int32_t cfa_offset;
    uint64_t saved;      /* bit N: register N is stored at the caller's sp + saved_at[N]... */
    uint64_t base_saved; /* ...or, if it is set here too, at base + saved_at[N] */
    int32_t saved_at[REGISTER_LIMIT]; /* if the pc is not saved, it is in the link register */
};

/* Computes the caller's registers from the callee's, through the target's `read`. A pc of 0 means
 * that there is no caller. It sets *is_linear to false if it may do more than add and load. */
typedef bool cfi_stepper(void *context, const struct walk_target *target,
                         const struct registers *callee, struct registers *caller, bool *is_linear);

/* Finds the rule that a step follows at `pc`, by running it on symbolic registers and a symbolic
 * stack. The rule is CFI_RULE_COMPLEX if the step fails or has another form. */
void cfi_rule_derive(struct cfi_rule *rule, const struct walk_target *target, uint64_t pc,
                     cfi_stepper *step, void *context);

/* Applies a simple or indirect rule. *caller starts with the callee's preserved registers. */
bool cfi_rule_apply(const struct cfi_rule *rule, const struct walk_target *target,
                    const struct registers *callee, struct registers *caller);

#endif
