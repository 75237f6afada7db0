/* Choosing the memory that a report keeps, and walking the stacks. */
#include "base/clock.h"
#include "base/macros.h"
#include "handler/capture/capture.h"
#include "handler/capture/elf_symbols.h"
#include "handler/capture/live_walk.h"
#include "handler/emulator.h"
#include "handler/threads/threads.h"
#include "report/mutex_wait.h"

#include <sys/auxv.h>

/* Kept of a stack's innermost end, and of its outermost when more lies between. */
#define CRASHED_INNER_SIZE (256 * KIB)
#define INNER_SIZE (32 * KIB)
#define OUTER_SIZE (8 * KIB)
enum { CODE_AROUND_PC = 64 };

/* Where glibc's main stack begins; other C libraries lack it. */
extern void *__libc_stack_end __attribute__((weak));

/* The command line and the environment lie above this. */
static uint64_t main_stack_top(void)
{
    return &__libc_stack_end ? (uintptr_t)__libc_stack_end : getauxval(AT_RANDOM);
}

static struct range keep(struct report *report, uint64_t start, uint64_t end)
{
    if (start >= end || !ARENA_APPEND(report->arena, report->memory, report->memory_count))
        return (struct range){0};
    report->memory[report->memory_count - 1].range = (struct range){start, end};
    return (struct range){start, end};
}

static const struct report_mapping *writable_mapping(const struct report *report, uint64_t address)
{
    const struct report_mapping *mapping = report_find_mapping(report, address);
    return mapping && mapping->permissions & MAPPING_WRITE ? mapping : NULL;
}

/* The mapping that sp is in, or has just run off. NULL after a leap into the void. */
static const struct report_mapping *nearest_stack(const struct report *report, uint64_t sp)
{
    const struct report_mapping *mapping = NULL;
    for (uint64_t distance = 0; !mapping && distance <= INNER_SIZE; distance += MEMORY_PAGE)
        mapping = writable_mapping(report, sp + distance);
    return mapping;
}

/* The thread's own stack, if sp is in it or has run off its end. */
static struct range own_stack(const struct report *report, uint64_t sp, uint64_t top)
{
    const uint64_t tops[] = {top, main_stack_top()};
    const struct report_mapping *nearest = nearest_stack(report, sp);
    for (size_t i = 0; i < COUNT(tops); i++) {
        const struct report_mapping *stack = report_find_mapping(report, tops[i] - 1);
        if (stack && sp < tops[i] &&
            (nearest ? nearest == stack : stack->range.start - sp < 16 * MIB))
            return (struct range){stack->range.start, tops[i]};
    }
    return (struct range){0};
}

/* A fiber's or a signal's stack, or any stack in a jail: its end is not known. */
static struct range other_stack(struct capture *capture, uint64_t sp, uint64_t top)
{
    /* It may have overflowed into a guard page. */
    for (uint64_t end = sp + INNER_SIZE; memory_readable_size(&capture->probe, sp, 1) == 0;) {
        sp = ALIGN_UP(sp + 1, MEMORY_PAGE);
        if (sp == 0 || sp >= end)
            return (struct range){0};
    }
    const struct report_mapping *mapping = report_find_mapping(&capture->report, sp);
    struct range stack = {mapping ? mapping->range.start : ALIGN_DOWN(sp, MEMORY_PAGE), sp};
    stack.end += memory_readable_size(&capture->probe, sp, INNER_SIZE);
    if (mapping)
        stack.end = MIN(stack.end, mapping->range.end);
    if (top > sp)
        stack.end = MIN(stack.end, top);
    if (sp < getauxval(AT_EXECFN) + PATH_MAX)
        stack.end = MIN(stack.end, main_stack_top());
    return stack;
}

static void keep_stack(struct capture *capture, size_t index)
{
    struct report *report = &capture->report;
    struct report_thread *thread = &report->threads[index];
    uint64_t sp = report_thread_sp(report, thread);
    if (sp < MEMORY_PAGE)
        return;
    struct range stack = own_stack(report, sp, capture->slots[index].stack_top);
    if (stack.end == 0)
        stack = other_stack(capture, sp, capture->slots[index].stack_top);
    uint64_t start = MAX(stack.start, sp - report->cpu->red_zone);
    bool has_crashed = thread->tid == (uint32_t)capture->subject_tid;
    uint64_t inner_size = has_crashed ? CRASHED_INNER_SIZE : INNER_SIZE;
    uint64_t inner_end =
        start + inner_size + OUTER_SIZE < stack.end ? start + inner_size : stack.end;
    thread->stack_memory = keep(report, start, inner_end);
    if (inner_end < stack.end)
        keep(report, stack.end - OUTER_SIZE, stack.end);
}

static void keep_code(struct capture *capture, const struct report_thread *thread)
{
    uint64_t pc = thread->registers.value[capture->report.cpu->pc];
    const struct report_mapping *code = report_find_mapping(&capture->report, pc);
    if (code && code->permissions & MAPPING_EXECUTE && code->permissions & MAPPING_READ)
        keep(&capture->report, MAX(code->range.start, pc - CODE_AROUND_PC),
             MIN(code->range.end, pc + CODE_AROUND_PC));
}

static void keep_awaited_mutex(struct report *report, const struct report_thread *thread)
{
    struct range mutex = mutex_wait_memory(report, thread);
    if (writable_mapping(report, mutex.start))
        keep(report, mutex.start, mutex.end);
}

void capture_stacks(struct capture *capture)
{
    struct report *report = &capture->report;
    if (report->crashed_thread)
        keep_code(capture, report->crashed_thread);
    for (size_t i = 0; i < report->thread_count; i++) {
        keep_stack(capture, i);
        keep_awaited_mutex(report, &report->threads[i]);
    }
    report_sort(report);
    if (report->arena->exhausted)
        CAPTURE_OMIT(capture, "Memory ran out, so some stacks may be missing.");
}

void capture_frames(struct capture *capture)
{
    struct report *report = &capture->report;
    live_walk_threads(report, clock_read(CLOCK_MONOTONIC) + emulator_stretch(SECOND));
    if (report->crashed_thread)
        elf_symbols_name_frames(capture, &report->crashed_thread->stack, true);
}
