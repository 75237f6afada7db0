#include "report/core/plan.h"

#include "report/mutex_wait.h"

#include <stdlib.h>

#define STACK_LIMIT (9 * MIB)          /* so that a default stack fits after an overflow */
#define OTHER_STACKS_LIMIT (10 * MIB)  /* for all threads but the crashed one */
#define GENERATED_CODE_LIMIT (1 * MIB) /* for each segment, like the next three */
#define STACK_TOP_SIZE (256 * KIB)
#define DATA_START_SIZE (64 * KIB)
#define FIRST_PAGE_SIZE (4 * KIB)
enum { PC_MARGIN = 256, REGISTER_MARGIN = 4096 };

struct planner {
    const struct core *core;
    const struct report *report;
    const struct core_segment *segments;
    size_t segment_count;
    bool *is_stack; /* for each segment: a thread's sp is in it */
    struct core_plan plan;
    uint64_t room; /* bytes that may still be planned */
};

/* A range that no longer fits loses its end. */
static void keep(struct planner *planner, struct range range)
{
    struct core_plan *plan = &planner->plan;
    uint64_t size = MIN(range_size(range), planner->room);
    if (size == 0 || !ARENA_APPEND(planner->report->arena, plan->ranges, plan->count))
        return;
    plan->ranges[plan->count - 1] = (struct range){range.start, range.start + size};
    planner->room -= size;
}

static struct range first_bytes(struct range range, uint64_t size)
{
    return (struct range){range.start, range.start + MIN(range_size(range), size)};
}

static struct range last_bytes(struct range range, uint64_t size)
{
    return (struct range){range.end - MIN(range_size(range), size), range.end};
}

/* Keeps what lies near an address in its own segment. */
static void keep_around(struct planner *planner, uint64_t address, uint64_t before, uint64_t after)
{
    const struct core_segment *segment =
        range_find(planner->segments, planner->segment_count, sizeof *segment, address);
    if (segment)
        keep(planner, (struct range){address - MIN(before, address - segment->range.start),
                                     address + MIN(after, segment->range.end - address)});
}

static bool has_permission(const struct planner *planner, uint64_t address, unsigned permission)
{
    const struct report_mapping *mapping = report_find_mapping(planner->report, address);
    return mapping && (mapping->permissions & permission);
}

/* The ELF headers that identify the modules, and the vDSO, which no file has. */
static void keep_module_headers(struct planner *planner)
{
    const struct core *core = planner->core;
    for (size_t i = 0; i < core->file_count; i++) {
        if (core->files[i].offset == 0)
            keep_around(planner, core->files[i].range.start, 0, FIRST_PAGE_SIZE);
    }
    keep_around(planner, core->vdso, 0, DATA_START_SIZE);
}

/* The variables of the module that holds an address. The C library's lead to its abort message. */
static void keep_module_data(struct planner *planner, uint64_t address)
{
    const struct report_mapping *files = planner->core->files;
    size_t count = planner->core->file_count;
    const struct report_mapping *code = range_find(files, count, sizeof *files, address);
    if (!code)
        return;
    const struct report_mapping *file = code;
    for (; file < files + count && strcmp(file->path, code->path) == 0; file++)
        keep_around(planner, file->range.start, 0, DATA_START_SIZE);
    keep_around(planner, file[-1].range.end, 0, DATA_START_SIZE); /* its .bss */
}

static struct range find_stack(struct planner *planner, const struct report_thread *thread)
{
    const struct core_segment *segments = planner->segments;
    size_t count = planner->segment_count;
    struct range stack =
        core_find_stack(planner->report, thread, segments, count, sizeof *segments);
    if (range_size(stack) > 0)
        planner->is_stack[range_search(segments, count, sizeof *segments, stack.start)] = true;
    return stack;
}

static void keep_for_crashed_thread(struct planner *planner, const struct report_thread *thread)
{
    const struct cpu *cpu = planner->report->cpu;
    keep(planner, first_bytes(find_stack(planner, thread), STACK_LIMIT));
    for (unsigned i = 0; i < cpu->register_count; i++)
        keep_around(planner, thread->registers.value[i], REGISTER_MARGIN, REGISTER_MARGIN);
    keep_module_data(planner, thread->registers.value[cpu->pc]);
}

/* The most that each of these stacks may keep, so that small ones stay whole. */
static uint64_t find_share(const struct range *stacks, size_t count, uint64_t room)
{
    for (uint64_t share = STACK_LIMIT;; share = share * 3 / 4) {
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += MIN(range_size(stacks[i]), share);
        if (total <= room)
            return share;
    }
}

static void keep_for_other_threads(struct planner *planner)
{
    const struct report *report = planner->report;
    struct range *stacks = ARENA_ARRAY(report->arena, struct range, report->thread_count);
    if (!stacks)
        return;
    for (size_t i = 1; i < report->thread_count; i++)
        stacks[i] = find_stack(planner, &report->threads[i]);
    uint64_t share = find_share(stacks, report->thread_count, OTHER_STACKS_LIMIT);
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        keep(planner, first_bytes(stacks[i], share));
        keep(planner, mutex_wait_memory(report, thread));
        keep_around(planner, thread->registers.value[report->cpu->pc], PC_MARGIN, PC_MARGIN);
    }
}

/* gdb writes the threads after the memory. A stack is used from its top down. */
static void keep_possible_stacks(struct planner *planner)
{
    struct range *stacks =
        ARENA_ARRAY(planner->report->arena, struct range, planner->segment_count + 1);
    size_t count = 0;
    for (size_t i = 0; stacks && i < planner->segment_count; i++) {
        if (has_permission(planner, planner->segments[i].range.start, MAPPING_WRITE))
            stacks[count++] = planner->segments[i].range;
    }
    uint64_t share = find_share(stacks, count, planner->room * 3 / 4);
    for (size_t i = 0; i < count; i++)
        keep(planner, last_bytes(stacks[i], share));
}

/* These hold ELF headers if the core names no files, and the newest page that was mapped, which
 * after an abort is the C library's message. */
static void keep_first_pages(struct planner *planner)
{
    for (size_t i = 0; i < planner->segment_count; i++)
        keep(planner, first_bytes(planner->segments[i].range, FIRST_PAGE_SIZE));
}

/* A thread that runs on a signal stack came from its own, which lies above a guard. */
static void keep_code_and_stack_tops(struct planner *planner)
{
    for (size_t i = 0; i < planner->segment_count; i++) {
        struct range range = planner->segments[i].range;
        if (has_permission(planner, range.start, MAPPING_EXECUTE))
            keep(planner, first_bytes(range, GENERATED_CODE_LIMIT));
        else if (!planner->is_stack[i] && has_permission(planner, range.start, MAPPING_WRITE) &&
                 !has_permission(planner, range.start - 1, MAPPING_READ))
            keep(planner, last_bytes(range, STACK_TOP_SIZE));
    }
}

static void keep_data_starts(struct planner *planner)
{
    for (size_t i = 0; i < planner->segment_count; i++) {
        if (!planner->is_stack[i])
            keep(planner, first_bytes(planner->segments[i].range, DATA_START_SIZE));
    }
}

static struct core_plan merge_ranges(struct core_plan plan)
{
    if (plan.count == 0)
        return plan;
    qsort(plan.ranges, plan.count, sizeof *plan.ranges, range_compare);
    struct range *last = plan.ranges;
    for (size_t i = 1; i < plan.count; i++) {
        if (plan.ranges[i].start <= last->end)
            last->end = MAX(last->end, plan.ranges[i].end);
        else
            *++last = plan.ranges[i];
    }
    return (struct core_plan){plan.ranges, (size_t)(last - plan.ranges) + 1};
}

/* The steps are in order of need, since a large process leaves no room for the last ones. */
struct core_plan core_plan_make(const struct core *core, const struct core_segment *segments,
                                size_t count)
{
    const struct report *report = core->report;
    bool *is_stack = ARENA_ARRAY(report->arena, bool, count + 1);
    if (!is_stack)
        return (struct core_plan){0};
    struct planner planner = {core,  report,   segments,
                              count, is_stack, .room = CORE_PLAN_SIZE_LIMIT};
    bool knows_threads = report->cpu && report->thread_count > 0;
    if (knows_threads)
        keep_for_crashed_thread(&planner, &report->threads[0]);
    keep_module_headers(&planner);
    if (knows_threads)
        keep_for_other_threads(&planner);
    else
        keep_possible_stacks(&planner);
    /* The program's path is the last thing on the main stack, above the environment. */
    keep_around(&planner, core->execfn, STACK_TOP_SIZE, FIRST_PAGE_SIZE);
    keep_first_pages(&planner);
    keep_code_and_stack_tops(&planner);
    keep_data_starts(&planner);
    return merge_ranges(planner.plan);
}
