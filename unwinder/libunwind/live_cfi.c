#include "unwinder/libunwind/live_cfi.h"

#include "base/macros.h"
#include "unwinder/libunwind/self_test.h"

#include <stdatomic.h>

/* The self-test runs at the first use, which spares start-up its page faults. */
enum { NOT_LOADED, UNTESTED, FAILED, PASSED /* plus the table's layout */ };
static atomic_int state;
static const char *load_problem;

void live_cfi_load(void)
{
    load_problem = query_prepare();
    if (!load_problem)
        atomic_compare_exchange_strong(&state, &(int){NOT_LOADED}, UNTESTED);
}

static int tested_state(void)
{
    enum table_layout layout;
    if (state == UNTESTED) {
        enum self_test_result result = self_test_run(&LIBUNWIND_CPU, &layout);
        if (result != SELF_TEST_BUSY)
            state = result == SELF_TEST_PASSED ? PASSED + (int)layout : FAILED;
    }
    return state;
}

const char *live_cfi_problem(void)
{
    return tested_state() == FAILED ? "failed the handler's self-test" : load_problem;
}

/* Fails if libunwind cannot be used, or the address is in no module. */
static bool begin_query(const struct live_cfi *cfi, uint64_t address, struct query *query)
{
    int tested = tested_state();
    *query = (struct query){cfi->target, (enum table_layout)(tested - PASSED), .address = address,
                            .was_busy = tested == UNTESTED};
    return tested >= PASSED && cfi->find_module(cfi->target->context, address, &query->module);
}

static bool step_by_query(void *context, const struct walk_target *target,
                          const struct registers *callee, struct registers *caller, bool *is_linear)
{
    struct query *query = context;
    query->target = target;
    bool has_stepped = query_step(query, callee, caller);
    *is_linear = !query->used_expression;
    return has_stepped;
}

const struct live_cfi_entry *live_cfi_find(struct live_cfi *cfi, uint64_t address)
{
    static const struct live_cfi_entry none;
    for (size_t i = MIN(cfi->count, cfi->capacity); i-- > 0;)
        if (cfi->entries[i].address == address)
            return &cfi->entries[i];

    struct query query;
    struct cfi_rule rule = {CFI_RULE_NONE};
    if (begin_query(cfi, address, &query))
        cfi_rule_derive(&rule, cfi->target, address, step_by_query, &query);
    cfi->was_busy |= query.was_busy;
    if (query.was_busy)
        return &none;
    if (range_size(query.function) == 0)
        rule.kind = CFI_RULE_NONE;
    struct live_cfi_entry *entry = &cfi->entries[cfi->count++ & (cfi->capacity - 1)];
    *entry = (struct live_cfi_entry){address, query.function, rule};
    return entry;
}

enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller)
{
    const struct cfi_rule *rule = &live_cfi_find(cfi, address)->rule;
    struct query query;
    if (rule->kind == CFI_RULE_NONE || rule->kind == CFI_RULE_OUTERMOST)
        return rule->kind == CFI_RULE_NONE ? STEP_NONE : STEP_OUTERMOST;
    if (rule->kind != CFI_RULE_COMPLEX) {
        cfi->lacked_register |= !registers_has(&callee->registers, rule->base);
        return cfi_rule_apply(rule, cfi->target, &callee->registers, &caller->registers)
                   ? STEP_CALLER
                   : STEP_NONE;
    }
    if (begin_query(cfi, address, &query) &&
        query_step(&query, &callee->registers, &caller->registers))
        return STEP_CALLER;
    cfi->was_busy |= query.was_busy;
    cfi->lacked_register |= query.lacked_register;
    return STEP_NONE;
}
