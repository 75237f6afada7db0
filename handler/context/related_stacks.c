#include "handler/context/related_stacks.h"

#include "base/text.h"

#include <string.h>

/* Whether another library has stood where this code is now. The address may be from either. */
static bool is_ambiguous(const struct report *report, uint64_t pc)
{
    const struct report_module *module = report_find_module(report, pc);
    for (size_t i = 0; module && i < report->unloaded_module_count; i++) {
        const struct report_unloaded_module *gone = &report->unloaded_modules[i];
        if (range_contains(gone->range, pc) &&
            (gone->range.start != module->range.start ||
             strcmp(text_base_name(gone->path), text_base_name(module->path)) != 0))
            return true;
    }
    return false;
}

void related_stacks_add(struct report *report, enum related_role role,
                        const struct addon_stack *from)
{
    struct stack *stack = report_add_related(report, role, from->tid, from->count);
    if (!stack)
        return;
    stack->stop_reason = from->is_whole ? STOP_END_OF_STACK : STOP_LIMIT;
    for (uint32_t i = 0; i < stack->count; i++) {
        uint64_t pc = (uintptr_t)from->pcs[i];
        stack->frames[i] = (struct frame){is_ambiguous(report, pc) ? 0 : pc, .trust = TRUST_CFI};
    }
}
