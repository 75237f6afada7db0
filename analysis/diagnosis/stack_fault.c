/* Stack overflows, bad stack pointers and overwritten return addresses. */
#include "analysis/diagnosis/rules.h"

#include "analysis/frames.h"
#include "analysis/recursion.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/text.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#define PROBE_REACH (64 * KIB) /* how far from sp a push or a stack probe can fault */

static bool is_writable(const struct report_mapping *mapping)
{
    return mapping && (mapping->permissions & MAPPING_WRITE);
}

static const struct report_mapping *next_writable_mapping(const struct report *report,
                                                          uint64_t address)
{
    size_t i =
        range_search(report->mappings, report->mapping_count, sizeof *report->mappings, address);
    while (i < report->mapping_count && !is_writable(&report->mappings[i]))
        i++;
    return i < report->mapping_count ? &report->mappings[i] : NULL;
}

/* The mapping that holds the thread's outer frames, or else the one just above sp. */
static const struct report_mapping *find_stack(const struct diagnosis_context *context)
{
    const struct report_mapping *above = next_writable_mapping(context->report, context->sp);
    if (above &&
        (above->range.start <= context->sp || above->range.start - context->sp <= PROBE_REACH))
        return above;
    const struct stack *stack = &context->thread->thread->stack;
    for (size_t i = 1; i < stack->count; i++) {
        const struct report_mapping *mapping =
            report_find_mapping(context->report, stack->frames[i].sp);
        if (is_writable(mapping))
            return mapping;
    }
    return above && strcmp(above->path, "[stack]") == 0 ? above : NULL;
}

static bool is_near_sp(const struct diagnosis_context *context)
{
    uint64_t address = context->signal->address;
    return MAX(address, context->sp) - MIN(address, context->sp) <= PROBE_REACH;
}

static const char *describe_cycle(const struct diagnosis_context *context)
{
    struct arena *arena = context->report->arena;
    struct recursion_cycle cycle = recursion_find_cycle(context->thread);
    if (cycle.count == 0)
        return "";
    char buffer[PRINTABLE_FORMAT_LIMIT];
    struct text text = TEXT_IN(buffer);
    for (size_t i = 0; i < cycle.count; i++)
        text_format(&text, "%s -> ", frame_label(arena, cycle.frames[i]));
    return printable_format(arena, " in the recursion %s%s", buffer,
                            cycle.has_more ? "..." : frame_label(arena, cycle.frames[0]));
}

static bool set_overflow(const struct diagnosis_context *context)
{
    const struct stack *stack = &context->thread->thread->stack;
    if (stack->count > 1)
        add_evidence(context, "The stack is %s%" PRIu64 " frames deep.",
                     stack->stop_reason == STOP_END_OF_STACK ? "" : "at least ",
                     (uint64_t)stack->count + stack->omitted);
    return set_cause(context, "stack-overflow", "stack overflow%s", describe_cycle(context));
}

/* Without a memory map, the evidence is a recursion and a fault near the stack pointer. */
static bool diagnose_overflow_without_map(const struct diagnosis_context *context)
{
    uint64_t address = context->signal->address;
    return address >= PROBE_REACH && is_near_sp(context) &&
           recursion_find_cycle(context->thread).count > 0 && set_overflow(context);
}

/* The main stack's mapping grows on demand, so its capacity is the resource limit. */
static uint64_t stack_capacity(const struct report *report, const struct report_mapping *stack)
{
    uint64_t limit;
    for (size_t i = 0; strcmp(stack->path, "[stack]") == 0 && i < report->limits.count; i++) {
        const char *value = report->limits.items[i].value;
        if (strcmp(report->limits.items[i].key, "stack") == 0 &&
            text_parse_number(&value, value + strlen(value), 10, &limit))
            return limit;
    }
    return range_size(stack->range);
}

static void describe_overflow(const struct diagnosis_context *context,
                              const struct report_mapping *stack)
{
    uint64_t address = context->signal->address;
    add_evidence(context,
                 "The fault at 0x%" PRIx64 " is %" PRIu64 " KiB down a stack that holds %" PRIu64
                 " KiB.",
                 address, ALIGN_UP(stack->range.end - address, KIB) / KIB,
                 stack_capacity(context->report, stack) / KIB);
}

/* A stack grows into its guard from above, so the fault is just below sp or in the newest frame. A
 * fault beyond the caller's frame is an overrun towards some other guard. */
static bool diagnose_overflow_into_guard_region(const struct diagnosis_context *context)
{
    const struct stack *stack = &context->thread->thread->stack;
    uint64_t address = context->signal->address;
    uint64_t frame_end =
        MAX(stack->count > 1 ? stack->frames[1].sp : 0, context->sp | (MEMORY_PAGE - 1));
    if (address < context->sp ? context->sp - address > MEMORY_PAGE : address > frame_end)
        return false;
    add_evidence(context,
                 "The fault at 0x%" PRIx64 " is in a guard region at the end of the stack.",
                 address);
    return set_overflow(context);
}

bool diagnose_stack_fault(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    uint64_t address = context->signal->address, sp = context->sp;
    if (!context->registers)
        return false;
    if (report->mapping_count == 0)
        return diagnose_overflow_without_map(context);
    if (context_hit_guard_region(context))
        return diagnose_overflow_into_guard_region(context);
    if (is_writable(report_find_mapping(report, address)) || (address < sp && !is_near_sp(context)))
        return false;
    const struct report_mapping *stack = find_stack(context);
    bool in_reach =
        stack && (stack->range.start <= sp || stack->range.start - sp < 4096 * (uint64_t)MIB);
    if (in_reach && address < stack->range.start && address >= PROBE_REACH) {
        describe_overflow(context, stack);
        return set_overflow(context);
    }
    if (!is_near_sp(context) || is_writable(report_find_mapping(report, sp)))
        return false;
    return set_cause(context, "bad-stack-pointer",
                     "the stack pointer (0x%" PRIx64 ") points to no stack", sp);
}

/* The function has popped the pc, or has jumped to the link register. Small numbers are too common
 * on a stack to show either. */
static bool came_by_arm_return(const struct diagnosis_context *context)
{
    enum { LINK_REGISTER = 14 };
    const struct cpu *cpu = context->report->cpu;
    uint64_t below;
    return (registers_has(context->registers, LINK_REGISTER) &&
            cpu_code_address(cpu, context->registers->value[LINK_REGISTER]) == context->pc) ||
           (context->pc >= PROBE_REACH && context_read_word(context, context->sp - 4, &below) &&
            cpu_code_address(cpu, below) == context->pc);
}

/* A call leaves its return address on top of the stack, and a return leaves its target below. */
static bool came_by_return(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    const struct overwritten_return *overwritten = &context->thread->thread->stack.overwritten;
    if (overwritten->detected && overwritten->found == context->pc)
        return true;
    /* On AArch64, a call would have left its own return address in the link register. */
    enum { AARCH64_LR = 30, TAG_BITS = 8 };
    if (context->registers && report->cpu->elf_machine == EM_AARCH64)
        return registers_has(context->registers, AARCH64_LR) &&
               (context->registers->value[AARCH64_LR] ^ context->pc) << TAG_BITS == 0;
    uint64_t below, top;
    if (context->registers && report->cpu->elf_machine == EM_ARM)
        return came_by_arm_return(context);
    if (!context->registers || report->cpu->elf_machine != EM_X86_64 ||
        !context_read_word(context, context->sp - 8, &below) || below != context->pc ||
        !context_read_word(context, context->sp, &top))
        return false;
    const struct report_mapping *mapping = report_find_mapping(report, top);
    return !mapping || !(mapping->permissions & MAPPING_EXECUTE);
}

bool diagnose_bad_return(const struct diagnosis_context *context)
{
    return context_jumped_outside_code(context) && came_by_return(context) &&
           set_bad_return(context, context->signal->address);
}
