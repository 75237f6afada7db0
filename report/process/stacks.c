/* Choosing the memory that a report keeps. */
#include "report/process/process.h"

#include "base/macros.h"
#include "report/mutex_wait.h"

#include <elf.h>

/* Kept of a stack's innermost end, and of its outermost when more lies between. */
#define CRASHED_INNER_SIZE (256 * KIB)
#define INNER_SIZE (32 * KIB)
#define OUTER_SIZE (8 * KIB)
#define OVERFLOW_REACH (32 * KIB) /* how far into a guard sp is looked for */
#define UNMAPPED_STACK_LIMIT (16 * MIB)
enum { CODE_AROUND_PC = 64 };

static struct range keep(struct report *report, uint64_t start, uint64_t end)
{
    if (start >= end || !ARENA_APPEND(report->arena, report->memory, report->memory_count))
        return (struct range){0};
    report->memory[report->memory_count - 1].range = (struct range){start, end};
    return (struct range){start, end};
}

/* The writable mapping that sp is in, or has just overflowed. NULL after a jump into the void. */
static const struct report_mapping *nearest_stack(const struct report *report, uint64_t sp)
{
    for (uint64_t distance = 0; distance <= OVERFLOW_REACH; distance += MEMORY_PAGE) {
        const struct report_mapping *mapping = report_find_mapping(report, sp + distance);
        if (mapping && mapping->permissions & MAPPING_WRITE)
            return mapping;
    }
    return NULL;
}

/* The first readable byte from the red zone up, or 0. An overflow leaves sp in a guard page. */
static uint64_t readable_start(const struct report *report, struct memory_probe *probe, uint64_t sp)
{
    for (uint64_t at = sp - report->cpu->red_zone; at < sp + OVERFLOW_REACH;
         at = ALIGN_UP(at + 1, MEMORY_PAGE))
        if (memory_readable_size(probe, at, 1) == 1)
            return at;
    return 0;
}

static struct range stack_below(const struct report *report, struct memory_probe *probe,
                                uint64_t sp, uint64_t top)
{
    if (sp < MEMORY_PAGE || sp >= top)
        return (struct range){0};
    const struct report_mapping *stack = report_find_mapping(report, top - 1);
    if (stack) {
        const struct report_mapping *nearest = nearest_stack(report, sp);
        bool is_on_it = nearest ? nearest == stack : stack->range.start - sp < UNMAPPED_STACK_LIMIT;
        return is_on_it ? (struct range){MAX(stack->range.start, sp - report->cpu->red_zone), top}
                        : (struct range){0};
    }
    /* Without a memory map, as in a jail, only a guard page tells two stacks apart. */
    uint64_t start = top - sp < UNMAPPED_STACK_LIMIT ? readable_start(report, probe, sp) : 0;
    size_t size = (size_t)(top - start);
    bool is_on_it = start && start < top && memory_readable_size(probe, start, size) == size;
    return is_on_it ? (struct range){start, top} : (struct range){0};
}

struct range process_own_stack(const struct report *report, struct memory_probe *probe,
                               const struct process_layout *layout,
                               const struct report_thread *thread)
{
    uint64_t sp = report_thread_sp(report, thread);
    struct range stack = stack_below(report, probe, sp, thread->stack_top);
    return stack.end ? stack : stack_below(report, probe, sp, layout->main_stack_top);
}

/* The end of what the frame's callees have stored. On PowerPC that reaches into the frame. */
static uint64_t end_of_callees(const struct cpu *cpu, const struct frame *frame)
{
    bool has_linkage_area = cpu->elf_machine == EM_PPC || cpu->elf_machine == EM_PPC64;
    return frame->sp + (has_linkage_area ? 3U * cpu->word_size : 0);
}

/* From the outermost frame to the top. It is empty unless the walk is certain. */
static struct range above_frames(const struct report *report, const struct report_thread *thread)
{
    const struct stack *stack = &thread->stack;
    if (stack->count == 0 || !stack_is_certain(stack) || !thread->stack_memory.end)
        return (struct range){0};
    uint64_t end = end_of_callees(report->cpu, &stack->frames[stack->count - 1]);
    bool is_on_it =
        range_contains((struct range){thread->stack_memory.start, thread->stack_top}, end);
    return is_on_it ? (struct range){end, thread->stack_top} : (struct range){0};
}

/* A signal frame begins with the general registers, which unwinders need. */
static uint64_t end_of_saved_registers(const struct cpu *cpu, const struct frame *trampoline)
{
    switch (cpu->elf_machine) {
    case EM_X86_64:
        return trampoline->sp + 432;
    case EM_AARCH64:
        return trampoline->sp + 592;
    case EM_ARM:
        return trampoline->sp + 232;
    default:
        return trampoline->sp + 768;
    }
}

static bool is_on_same_stack(const struct frame *callee, const struct frame *caller, uint64_t limit)
{
    enum { SIGNAL_FRAME_LIMIT = 16 * 1024 };
    return caller->sp >= callee->sp && caller->sp <= limit && caller->trust != TRUST_TROLL_LIKELY &&
           (!(callee->flags & FRAME_TRAMPOLINE) || caller->sp - callee->sp < SIGNAL_FRAME_LIMIT);
}

void process_visit_secrets(const struct report *report, const struct report_thread *thread,
                           void (*visit)(void *context, struct range range), void *context)
{
    enum { FRAME_RECORD_SIZE = 16 }; /* ends AArch64's signal frame */
    const struct stack *stack = &thread->stack;
    for (uint32_t i = 0; i + 1 < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (!(frame->flags & FRAME_TRAMPOLINE) || !is_on_same_stack(frame, frame + 1, UINT64_MAX))
            continue;
        struct range vectors = {end_of_saved_registers(report->cpu, frame),
                                frame[1].sp - report->cpu->red_zone - FRAME_RECORD_SIZE};
        if (frame->sp && vectors.start < vectors.end)
            visit(context, vectors);
    }
    struct range above = above_frames(report, thread);
    if (above.end)
        visit(context, above);
}

/* A fiber's or a signal's stack, as far as frames were found on it. It may lie in the heap. */
static struct range walked_stack(const struct report *report, struct memory_probe *probe,
                                 const struct report_thread *thread)
{
    const struct stack *stack = &thread->stack;
    uint64_t start = stack->count ? readable_start(report, probe, stack->frames[0].sp) : 0;
    if (!start)
        return (struct range){0};
    const struct report_mapping *mapping = report_find_mapping(report, start);
    uint64_t limit = mapping ? mapping->range.end : start + UNMAPPED_STACK_LIMIT;
    const struct frame *last = stack->frames;
    while (last + 1 < stack->frames + stack->count && is_on_same_stack(last, last + 1, limit))
        last++;
    uint64_t end = end_of_callees(report->cpu, last);
    if (last->flags & FRAME_TRAMPOLINE)
        end = end_of_saved_registers(report->cpu, last);
    else if (stack->stop_reason != STOP_END_OF_STACK)
        end += report->cpu->word_size; /* what the frame was about to return to */
    return start < end ? (struct range){start, MIN(end, limit)} : (struct range){0};
}

static void keep_stack(struct report *report, struct report_thread *thread, struct range stack)
{
    thread->stack_memory = stack;
    thread->stack_top = stack.end;
    struct range excess = above_frames(report, thread);
    if (excess.end)
        thread->stack_top = stack.end = excess.start;
    uint64_t inner_size = thread == report->crashed_thread ? CRASHED_INNER_SIZE : INNER_SIZE;
    bool fits = range_size(stack) <= inner_size + OUTER_SIZE;
    thread->stack_memory = keep(report, stack.start, fits ? stack.end : stack.start + inner_size);
    if (!fits)
        keep(report, stack.end - OUTER_SIZE, stack.end);
}

static void keep_code(struct report *report, const struct report_thread *thread)
{
    uint64_t pc = thread->registers.value[report->cpu->pc];
    const struct report_mapping *code = report_find_mapping(report, pc);
    if (code && code->permissions & MAPPING_EXECUTE && code->permissions & MAPPING_READ)
        keep(report, MAX(code->range.start, pc - CODE_AROUND_PC),
             MIN(code->range.end, pc + CODE_AROUND_PC));
}

static void keep_awaited_mutex(struct report *report, const struct report_thread *thread)
{
    struct range mutex = mutex_wait_memory(report, thread);
    const struct report_mapping *mapping = report_find_mapping(report, mutex.start);
    if (mapping && mapping->permissions & MAPPING_WRITE)
        keep(report, mutex.start, mutex.end);
}

void process_select_memory(struct report *report, struct memory_probe *probe,
                           const struct process_layout *layout)
{
    if (report->crashed_thread)
        keep_code(report, report->crashed_thread);
    for (size_t i = 0; i < report->thread_count; i++) {
        struct report_thread *thread = &report->threads[i];
        struct range stack = process_own_stack(report, probe, layout, thread);
        keep_stack(report, thread, stack.end ? stack : walked_stack(report, probe, thread));
        keep_awaited_mutex(report, thread);
    }
    report_sort(report);
    if (report->arena->exhausted)
        REPORT_OMIT(report, "Memory ran out, so some stacks may be missing.");
}
