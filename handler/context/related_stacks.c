#include "handler/context/related_stacks.h"

#include "base/macros.h"
#include "base/text.h"
#include "handler/capture/elf_symbols.h"

#include <string.h>

#pragma weak faultline_throw_sites_recall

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

static void ask(struct report *report, addon_recall *recall)
{
    struct addon_answer *answer =
        recall ? ARENA_ARRAY(report->arena, struct addon_answer, 1) : NULL;
    if (!answer)
        return;
    recall(&(struct addon_query){report->signal, report->crashed_thread->tid,
                                 (uintptr_t)report->exception_object},
           answer);
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        related_stacks_add(report, role, &answer->stacks[role]);
}

/* A library that came with a plug-in was not there when our reference to it was bound. */
static addon_recall *find_throw_sites(const struct report *report, struct memory_probe *probe)
{
    static const char name[] = "libfaultline-throw-sites.so";
    addon_recall *recall = faultline_throw_sites_recall;
    for (size_t i = 0; !recall && i < report->module_count; i++) {
        if (strncmp(text_base_name(report->modules[i].path), name, strlen(name)) != 0)
            continue;
        struct elf_symbols library;
        elf_symbols_open(&library, probe, &report->modules[i]);
        recall = elf_symbols_find_pointer(&library, "faultline_throw_sites_recall");
        elf_symbols_close(&library);
    }
    return recall;
}

void related_stacks_read(struct report *report, struct memory_probe *probe)
{
    if (!report->crashed_thread)
        return;
    if (report->exception_object)
        ask(report, find_throw_sites(report, probe));
}
