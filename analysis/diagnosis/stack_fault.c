/* Faults of the stack itself: it ran out, its pointer went wild, or a return address did. */
#include "analysis/diagnosis/inquiry.h"

#include "analysis/frames.h"
#include "analysis/recursion.h"
#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"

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
static const struct report_mapping *find_stack(const struct inquiry *inquiry)
{
    const struct report_mapping *above = next_writable_mapping(inquiry->report, inquiry->sp);
    if (above &&
        (above->range.start <= inquiry->sp || above->range.start - inquiry->sp <= PROBE_REACH))
        return above;
    const struct stack *stack = &inquiry->thread->thread->stack;
    for (size_t i = 1; i < stack->count; i++) {
        const struct report_mapping *mapping =
            report_find_mapping(inquiry->report, stack->frames[i].sp);
        if (is_writable(mapping))
            return mapping;
    }
    return above && strcmp(above->path, "[stack]") == 0 ? above : NULL;
}

static bool is_near_sp(const struct inquiry *inquiry)
{
    uint64_t address = inquiry->signal->address;
    return MAX(address, inquiry->sp) - MIN(address, inquiry->sp) <= PROBE_REACH;
}

static const char *describe_cycle(const struct inquiry *inquiry)
{
    struct arena *arena = inquiry->report->arena;
    struct recursion_cycle cycle = recursion_find_cycle(inquiry->thread);
    if (cycle.count == 0)
        return "";
    char buffer[PRINTABLE_FORMAT_LIMIT];
    struct text text = TEXT_IN(buffer);
    for (size_t i = 0; i < cycle.count; i++)
        text_format(&text, "%s -> ", frame_label(arena, cycle.frames[i]));
    return printable_format(arena, " in the recursion %s%s", buffer,
                            cycle.has_more ? "..." : frame_label(arena, cycle.frames[0]));
}

static bool conclude_overflow(const struct inquiry *inquiry)
{
    const struct stack *stack = &inquiry->thread->thread->stack;
    if (stack->count > 1)
        inquiry_add_evidence(inquiry, "The stack is %s%" PRIu64 " frames deep.",
                             stack->stop_reason == STOP_END_OF_STACK ? "" : "at least ",
                             (uint64_t)stack->count + stack->omitted);
    return inquiry_conclude(inquiry, "stack-overflow", "stack overflow%s", describe_cycle(inquiry));
}

/* Without a memory map, it takes a recursion and a fault beside the stack pointer. */
static bool diagnose_overflow_without_map(const struct inquiry *inquiry)
{
    uint64_t address = inquiry->signal->address;
    return address >= PROBE_REACH && is_near_sp(inquiry) &&
           recursion_find_cycle(inquiry->thread).count > 0 && conclude_overflow(inquiry);
}

/* The main stack's mapping is only as large as it has grown, so its limit is what ran out. */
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

static void describe_overrun(const struct inquiry *inquiry, const struct report_mapping *stack)
{
    uint64_t address = inquiry->signal->address;
    inquiry_add_evidence(inquiry,
                         "The fault at 0x%" PRIx64 " is %" PRIu64
                         " KiB down a stack that holds %" PRIu64 " KiB.",
                         address, ALIGN_UP(stack->range.end - address, KIB) / KIB,
                         stack_capacity(inquiry->report, stack) / KIB);
}

bool diagnose_stack_fault(const struct inquiry *inquiry)
{
    const struct report *report = inquiry->report;
    uint64_t address = inquiry->signal->address, sp = inquiry->sp;
    if (!inquiry->registers)
        return false;
    if (report->mapping_count == 0)
        return diagnose_overflow_without_map(inquiry);
    if (is_writable(report_find_mapping(report, address)) || (address < sp && !is_near_sp(inquiry)))
        return false;
    const struct report_mapping *stack = find_stack(inquiry);
    bool in_reach =
        stack && (stack->range.start <= sp || stack->range.start - sp < 4096 * (uint64_t)MIB);
    if (in_reach && address < stack->range.start && address >= PROBE_REACH) {
        describe_overrun(inquiry, stack);
        return conclude_overflow(inquiry);
    }
    if (!is_near_sp(inquiry) || is_writable(report_find_mapping(report, sp)))
        return false;
    return inquiry_conclude(inquiry, "bad-stack-pointer",
                            "the stack pointer (0x%" PRIx64 ") points to no stack", sp);
}

bool diagnose_bad_return(const struct inquiry *inquiry, uint64_t target)
{
    return inquiry_conclude(inquiry, "stack-smashing",
                            "stack smashing: a function returned through an overwritten return "
                            "address (0x%" PRIx64 ")",
                            target);
}
