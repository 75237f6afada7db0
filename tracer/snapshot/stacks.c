#include "tracer/snapshot/stacks.h"

#include "analysis/walk/offline_walk.h"
#include "report/condense.h"
#include "report/core/core.h"
#include "report/mutex_wait.h"
#include "report/process/perf_map_file.h"
#include "report/process/referenced_memory.h"

#include <faultline/faultline.h>

#include <unistd.h>

#define CRASHED_STACK_LIMIT (64 * MIB)
#define STACK_LIMIT (8 * MIB)
#define TOTAL_LIMIT (256 * MIB) /* past this, stacks get no more than the next */
#define STACK_END_SIZE (64 * KIB)
enum { CODE_MARGIN = 256 };

/* Returns the size of what could be read. */
static size_t copy(struct snapshot *snapshot, uint64_t start, uint64_t end)
{
    struct report *report = snapshot->report;
    size_t size = start < end ? (size_t)(end - start) : 0;
    uint8_t *bytes = size ? arena_allocate(report->arena, size, 1) : NULL;
    ssize_t got = bytes ? pread(snapshot->memory_fd, bytes, size, (off_t)start) : 0;
    if (got <= 0 || !ARENA_APPEND(report->arena, report->memory, report->memory_count))
        return 0;
    report->memory[report->memory_count - 1] =
        (struct report_memory){{start, start + (size_t)got}, bytes};
    return (size_t)got;
}

/* Copies what lies near an address in its own mapping. */
static size_t copy_around(struct snapshot *snapshot, uint64_t address, size_t before, size_t after)
{
    const struct report_mapping *mapping = report_find_mapping(snapshot->report, address);
    if (!mapping || !(mapping->permissions & MAPPING_READ))
        return 0;
    return copy(snapshot, address - MIN(before, address - mapping->range.start),
                address + MIN(after, mapping->range.end - address));
}

static size_t copy_stack(struct snapshot *snapshot, struct report_thread *thread, size_t limit)
{
    const struct report *report = snapshot->report;
    struct range stack = process_own_stack(report, &snapshot->probe, &snapshot->layout, thread);
    uint64_t top = stack.end;
    if (!stack.end) {
        /* A fiber's or a signal's stack has no known end, and may lead back to the thread's own. */
        stack = core_find_stack(report, thread, report->mappings, report->mapping_count,
                                sizeof *report->mappings);
        limit = MAX(limit / 64, STACK_END_SIZE);
        top = thread->tid == report->pid ? snapshot->layout.main_stack_top : thread->stack_top;
    }
    size_t size = copy_around(snapshot, stack.start, 0, (size_t)MIN(range_size(stack), limit));
    thread->stack_memory = (struct range){stack.start, stack.start + size};
    if (top != thread->stack_memory.end)
        size += copy_around(snapshot, top - 1, STACK_END_SIZE, 1);
    return size;
}

static void copy_surroundings(struct snapshot *snapshot, const struct report_thread *thread)
{
    const struct report *report = snapshot->report;
    uint64_t pc = thread->registers.value[report->cpu->pc];
    if (thread == report->crashed_thread || !report_find_module(report, pc))
        copy_around(snapshot, pc, CODE_MARGIN, CODE_MARGIN);
    struct range mutex = mutex_wait_memory(report, thread);
    copy_around(snapshot, mutex.start, 0, (size_t)range_size(mutex));
}

void stacks_copy(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    size_t total = 0;
    /* This one comes first, since the OOM killer may take the memory at any time. */
    copy_stack(snapshot, report->crashed_thread, CRASHED_STACK_LIMIT);
    for (size_t i = 0; i < report->thread_count; i++) {
        struct report_thread *thread = &report->threads[i];
        if (thread != report->crashed_thread)
            total +=
                copy_stack(snapshot, thread, total < TOTAL_LIMIT ? STACK_LIMIT : STACK_END_SIZE);
        copy_surroundings(snapshot, thread);
    }
}

void stacks_copy_earlier(struct snapshot *snapshot, const struct report_thread *thread,
                         const struct registers *registers)
{
    struct report_thread earlier = *thread;
    earlier.registers = *registers;
    copy_stack(snapshot, &earlier, CRASHED_STACK_LIMIT);
    copy_around(snapshot, registers->value[snapshot->report->cpu->pc], CODE_MARGIN, CODE_MARGIN);
}

struct symbols *stacks_open_symbols(const struct snapshot *snapshot, struct faultline_error *error)
{
    return symbols_open(&(struct symbols_search){.descriptors = &snapshot->executable_fd,
                                                 .descriptor_count = snapshot->executable_fd >= 0,
                                                 .sysroot = snapshot_sysroot(snapshot),
                                                 .trust_paths = true,
                                                 .use_cache = true},
                        error);
}

bool stacks_walk(struct snapshot *snapshot, struct symbols *symbols, struct faultline_error *error)
{
    report_sort(snapshot->report);
    return offline_walk_threads(snapshot->report, symbols) || error_out_of_memory(error);
}

/* ---- Condensing ---- */

struct source {
    struct report copies;
    struct memory_probe *process; /* NULL if it has run since */
};

static bool read_source(const void *context, uint64_t address, void *buffer, size_t size)
{
    const struct source *source = context;
    return report_read_memory(&source->copies, address, buffer, size) ||
           (source->process && memory_read(source->process, address, buffer, size));
}

/* Gives the selected ranges their bytes, and drops those that cannot be had. */
static void fill_selection(struct report *report, const struct source *source)
{
    for (size_t i = 0; i < report->memory_count; i++) {
        struct range *range = &report->memory[i].range;
        size_t size = (size_t)range_size(*range);
        uint8_t *bytes = arena_allocate(report->arena, size, 1);
        if (!bytes || !read_source(source, range->start, bytes, size))
            size = bytes ? report_read_some(&source->copies, range->start, bytes, size) : 0;
        range->end = range->start + size;
        report->memory[i].bytes = bytes;
    }
    report_sort(report);
}

static void trim_to_memory(const struct report *report, struct range *stack)
{
    const struct report_memory *memory =
        range_find(report->memory, report->memory_count, sizeof *memory, stack->start);
    stack->end = memory ? MIN(stack->end, memory->range.end) : stack->start;
}

bool stacks_condense(struct snapshot *snapshot, bool is_stopped, struct faultline_error *error)
{
    struct report *report = snapshot->report;
    struct source source = {*report, is_stopped ? &snapshot->probe : NULL};
    struct memory_probe probe = {.read_other = read_source, .context = &source};
    report->memory = NULL;
    report->memory_count = 0;
    process_select_memory(report, &probe, &snapshot->layout);
    if (is_stopped && snapshot->settings.flags & FAULTLINE_REFERENCED_MEMORY)
        referenced_memory_select(report, &probe, snapshot->proc);
    fill_selection(report, &source);
    for (size_t i = 0; i < report->thread_count; i++)
        trim_to_memory(report, &report->threads[i].stack_memory);
    report_erase_secrets(report);
    const char *sysroot = snapshot_sysroot(snapshot);
    perf_map_file_read(report, snapshot->proc, sysroot ? sysroot : "", snapshot->status.uid);
    return !report->arena->exhausted || error_out_of_memory(error);
}
