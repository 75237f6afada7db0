#include "report/minidump/shrink.h"

#include "base/macros.h"
#include "report/minidump/layout.h"

#include <string.h>

/* What an item takes beside its variable part, rounded up. */
enum { FIXED_SIZE = 4096, THREAD_SIZE = 128, MEMORY_SIZE = 24, MODULE_SIZE = 192 };
enum { MAPPING_SIZE = 80, RECORD_SIZE = 64 };
#define FRAME_SIZE (sizeof(struct md_faultline_frame) + sizeof(struct md_sentry_frame))

#define LEAST_CRASHED_STACK (8 * KIB)
enum { CODE_SIZE_LIMIT = 256 };

uint64_t minidump_process_size(const struct report *report)
{
    uint64_t size = FIXED_SIZE;
    size += report->thread_count * (uint64_t)THREAD_SIZE;
    size += report->thread_count * (uint64_t)(report->cpu ? report->cpu->minidump.context_size : 0);
    for (size_t i = 0; i < report->memory_count; i++)
        size += MEMORY_SIZE + range_size(report->memory[i].range);
    for (size_t i = 0; i < report->module_count; i++)
        size += MODULE_SIZE + 2 * strlen(report->modules[i].path);
    for (size_t i = 0; i < report->mapping_count; i++)
        size += MAPPING_SIZE + strlen(report->mappings[i].path);
    return size;
}

static struct report_memory part_of_memory(const struct report *report, uint64_t start,
                                           size_t limit)
{
    const struct report_memory *whole =
        range_find(report->memory, report->memory_count, sizeof *whole, start);
    if (!whole)
        return (struct report_memory){0};
    return (struct report_memory){{start, MIN(start + limit, whole->range.end)},
                                  whole->bytes ? whole->bytes + (start - whole->range.start)
                                               : NULL};
}

/* Leaves the code at the fault and the inner end of each stack; the crashed thread gets more. */
static void cut_stacks(struct report *report, size_t limit)
{
    struct report_memory *kept =
        ARENA_ARRAY(report->arena, struct report_memory, report->thread_count + 1);
    if (!kept)
        return;
    for (size_t i = 0; i < report->thread_count; i++) {
        struct report_thread *thread = &report->threads[i];
        size_t own_limit = limit;
        if (thread == report->crashed_thread) {
            uint64_t pc = thread->registers.value[report->cpu->pc];
            size_t at = range_search(report->memory, report->memory_count, sizeof *kept, pc);
            if (at < report->memory_count && range_contains(report->memory[at].range, pc) &&
                range_size(report->memory[at].range) <= CODE_SIZE_LIMIT)
                kept[report->thread_count] = report->memory[at];
            own_limit = MAX(16 * limit, LEAST_CRASHED_STACK);
        }
        kept[i] = part_of_memory(report, thread->stack_memory.start,
                                 (size_t)MIN(own_limit, range_size(thread->stack_memory)));
        thread->stack_memory = kept[i].range;
    }
    report->memory = kept;
    report->memory_count = report->thread_count + 1;
    report_sort(report);
}

/* The walk needs those of code, and the diagnosis those around the fault and the crashed stack. */
static void drop_data_mappings(struct report *report)
{
    const struct report_thread *crashed = report->crashed_thread;
    uint64_t sp = crashed ? report_thread_sp(report, crashed) : 0;
    size_t count = report->mapping_count, kept = 0;
    size_t at_fault =
        range_search(report->mappings, count, sizeof *report->mappings, report->signal.address);
    size_t at_stack = range_search(report->mappings, count, sizeof *report->mappings, sp);
    for (size_t i = 0; i < count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        if (mapping->permissions & MAPPING_EXECUTE || i + 1 - at_fault <= 2 ||
            i + 1 - at_stack <= 2)
            report->mappings[kept++] = *mapping;
    }
    report->mapping_count = kept;
}

static void drop_threads(struct report *report, uint64_t limit)
{
    size_t count = report->thread_count;
    size_t least =
        report->crashed_thread ? (size_t)(report->crashed_thread - report->threads) + 1 : 1;
    while (report->thread_count > least && minidump_process_size(report) > limit)
        report->thread_count = MAX(report->thread_count / 2, least);
    if (report->thread_count < count)
        REPORT_OMIT(report, "To fit the store, %zu threads were left out.",
                    count - report->thread_count);
}

void minidump_shrink_process(struct report *report, uint64_t limit)
{
    if (minidump_process_size(report) <= limit)
        return;
    size_t stack_limit = 32 * KIB;
    do {
        stack_limit = stack_limit > 512 ? stack_limit / 2 : 0;
        cut_stacks(report, stack_limit);
    } while (stack_limit > 0 && minidump_process_size(report) > limit);
    REPORT_OMIT(report, "To fit the store, other threads keep at most %zu bytes of stack memory.",
                stack_limit);
    if (minidump_process_size(report) <= limit)
        return;
    drop_data_mappings(report);
    REPORT_OMIT(report, "To fit the store, the memory map lists little but code.");
    drop_threads(report, limit);
}

static uint64_t pairs_size(const struct report_pairs *pairs)
{
    uint64_t size = 0;
    for (size_t i = 0; i < pairs->count; i++)
        size += RECORD_SIZE + 2 * (strlen(pairs->items[i].key) + strlen(pairs->items[i].value));
    return size;
}

uint64_t minidump_additions_size(const struct report *report)
{
    uint64_t size =
        FIXED_SIZE + pairs_size(&report->annotations) + pairs_size(&report->environment);
    for (size_t i = 0; i < report->thread_count; i++)
        size += RECORD_SIZE + report->threads[i].stack.count * (uint64_t)FRAME_SIZE;
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (report->related[role])
            size += RECORD_SIZE + report->related[role]->stack.count * sizeof(md_u64);
    for (size_t i = 0; i < report->attachment_count; i++)
        size += 2 * RECORD_SIZE + report->attachments[i].size;
    for (size_t i = 0; i < report->breadcrumb_count; i++)
        size += RECORD_SIZE + strlen(report->breadcrumbs[i].message);
    for (size_t i = 0; i < report->code_name_count; i++)
        size += RECORD_SIZE + strlen(report->code_names[i].name);
    for (size_t i = 0; i < report->command_line.count; i++)
        size += RECORD_SIZE + strlen(report->command_line.items[i]);
    return size;
}

/* A log's end is the part that matters. Returns whether anything was cut. */
static bool cut_attachments(struct report *report, size_t limit)
{
    bool is_cut = false;
    for (size_t i = 0; i < report->attachment_count; i++) {
        struct report_attachment *attachment = &report->attachments[i];
        if (attachment->size <= limit)
            continue;
        if (!attachment->address)
            attachment->bytes += attachment->size - limit;
        attachment->size = limit;
        is_cut = true;
    }
    return is_cut;
}

static bool cut_frames(struct report *report, uint32_t limit)
{
    bool is_cut = false;
    for (size_t i = 0; i < report->thread_count; i++) {
        struct stack *stack = &report->threads[i].stack;
        if (&report->threads[i] == report->crashed_thread || stack->count <= limit)
            continue;
        *stack = (struct stack){stack->frames, limit, .stop_reason = STOP_LIMIT};
        is_cut = true;
    }
    return is_cut;
}

void minidump_shrink_additions(struct report *report, uint64_t limit)
{
    /* In step, so that neither is lost whole while the other is large. */
    enum { BYTES_FOR_A_FRAME = 4096 };
    size_t byte_limit = 2 * BYTES_FOR_A_FRAME * (size_t)STACK_OUTER_FRAMES;
    uint32_t frame_limit = 0;
    bool has_cut_attachments = false, has_cut_frames = false;
    while (byte_limit > 0 && minidump_additions_size(report) > limit) {
        byte_limit /= 2;
        has_cut_attachments |= cut_attachments(report, byte_limit);
        if (minidump_additions_size(report) <= limit)
            break;
        frame_limit = (uint32_t)MAX(byte_limit / BYTES_FOR_A_FRAME, MIN(byte_limit + 1, 32));
        has_cut_frames |= cut_frames(report, frame_limit);
    }
    if (has_cut_attachments)
        REPORT_OMIT(report, "To fit the store, each attachment was cut to %zu bytes.", byte_limit);
    if (has_cut_frames)
        REPORT_OMIT(report, "To fit the store, other threads keep at most %u frames.", frame_limit);
}
