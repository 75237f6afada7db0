#include "report/condense.h"

#include "base/macros.h"
#include "report/mutex_wait.h"
#include "report/process/process.h"
#include "report/startup_block.h"

#include <string.h>

#define CRASHED_STACK_SIZE (256 * KIB)
#define OTHER_STACK_SIZE (32 * KIB)
#define VDSO_SIZE_LIMIT (256 * KIB)
enum { CODE_MARGIN = 256, CODE_FRAME_LIMIT = 64 };

struct selection {
    const struct report *report;
    struct report_memory *memory;
    size_t count;
};

/* Keeps the part of `wanted` that was captured in one piece with `address`. */
static void select_memory(struct selection *selection, uint64_t address, struct range wanted)
{
    const struct report *report = selection->report;
    const struct report_memory *from =
        range_find(report->memory, report->memory_count, sizeof *from, address);
    if (!from || !ARENA_APPEND(report->arena, selection->memory, selection->count))
        return;
    struct range selected = {MAX(wanted.start, from->range.start),
                             MIN(wanted.end, from->range.end)};
    selection->memory[selection->count - 1] =
        (struct report_memory){selected, from->bytes + (selected.start - from->range.start)};
}

/* Above a thread's outermost frame lie its thread-local variables and the C library's secrets. */
static void cut_above_frames(struct report_thread *thread)
{
    enum { OUTERMOST_FRAME_SIZE = 256 };
    const struct stack *stack = &thread->stack;
    if (stack->stop_reason != STOP_END_OF_STACK || stack->count == 0)
        return;
    uint64_t end = stack->frames[stack->count - 1].sp + OUTERMOST_FRAME_SIZE;
    if (range_contains(thread->stack_memory, end))
        thread->stack_memory.end = end;
}

static void select_stack(struct selection *selection, struct report_thread *thread)
{
    const struct report *report = selection->report;
    struct range *stack = &thread->stack_memory;
    size_t limit = thread == report->crashed_thread ? CRASHED_STACK_SIZE : OTHER_STACK_SIZE;
    /* Without registers there is no telling where a stack's secrets begin, nor any use for it. */
    stack->end = stack->start + (report->cpu ? MIN(range_size(*stack), limit) : 0);
    uint64_t startup_block = startup_block_find(report, *stack);
    if (startup_block)
        stack->end = startup_block;
    cut_above_frames(thread);
    select_memory(selection, stack->start, *stack);
}

static void select_code(struct selection *selection, const struct report_thread *thread)
{
    const struct report *report = selection->report;
    for (uint32_t i = 0; i < MIN(thread->stack.count, CODE_FRAME_LIMIT); i++) {
        uint64_t pc = thread->stack.frames[i].pc;
        const struct report_mapping *mapping = report_find_mapping(report, pc);
        /* A wild pc may point at data, which is not ours to keep. */
        bool is_code = mapping && (mapping->permissions & MAPPING_EXECUTE);
        bool is_fault = i == 0 && thread == report->crashed_thread;
        if (is_code && (is_fault || !report_find_module(report, pc)))
            select_memory(selection, pc,
                          (struct range){pc - MIN(pc, CODE_MARGIN), pc + CODE_MARGIN});
    }
}

static void select_vdso(struct selection *selection)
{
    const struct report *report = selection->report;
    for (size_t i = 0; i < report->mapping_count; i++) {
        struct range range = report->mappings[i].range;
        if (strcmp(report->mappings[i].path, "[vdso]") == 0 && range_size(range) <= VDSO_SIZE_LIMIT)
            select_memory(selection, range.start, range);
    }
}

struct eraser {
    struct report *report;
    char **copies; /* of each range of memory, whose own bytes may be those of a file */
};

static void erase(void *context, struct range secret)
{
    const struct eraser *eraser = context;
    struct report *report = eraser->report;
    size_t at =
        range_search(report->memory, report->memory_count, sizeof *report->memory, secret.start);
    for (; at < report->memory_count && report->memory[at].range.start < secret.end; at++) {
        struct report_memory *memory = &report->memory[at];
        char **copy = &eraser->copies[at];
        if (!*copy)
            *copy = arena_copy(report->arena, memory->bytes, (size_t)range_size(memory->range));
        if (!*copy)
            return;
        uint64_t start = MAX(secret.start, memory->range.start);
        memset(*copy + (start - memory->range.start), 0,
               (size_t)(MIN(secret.end, memory->range.end) - start));
        memory->bytes = (const uint8_t *)*copy;
    }
}

void report_erase_secrets(struct report *report)
{
    struct eraser eraser = {report, ARENA_ARRAY(report->arena, char *, report->memory_count + 1)};
    for (size_t i = 0; report->cpu && eraser.copies && i < report->thread_count; i++)
        process_visit_secrets(report, &report->threads[i], erase, &eraser);
}

bool report_condense(struct report *report, struct condense_options options)
{
    if (options.keep_command_line || options.keep_environment)
        startup_block_read(report);
    if (!options.keep_command_line)
        report->command_line = (struct report_strings){0};
    if (!options.keep_environment)
        report->environment = (struct report_pairs){0};

    struct selection selection = {report};
    for (size_t i = 0; i < report->thread_count; i++) {
        select_stack(&selection, &report->threads[i]);
        select_code(&selection, &report->threads[i]);
        struct mutex_wait wait = mutex_wait_find(report, &report->threads[i]);
        if (wait.holder_tid)
            select_memory(&selection, wait.mutex, mutex_wait_memory(report, &report->threads[i]));
    }
    select_vdso(&selection);
    report->memory = selection.memory;
    report->memory_count = selection.count;
    report_sort(report);
    report_erase_secrets(report);
    return !report->arena->exhausted;
}
