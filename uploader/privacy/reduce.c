#include "uploader/privacy/reduce.h"

#include "base/macros.h"

#include <string.h>

#define KEPT_STACK_SIZE (32 * KIB)
#define NULL_PAGE_END UINT64_C(4096)
#define WITHHELD_ADDRESS UINT64_MAX
enum { KEPT_FRAME_COUNT = 64 };

static void drop_memory(struct report *report)
{
    report->memory_count = 0;
    for (size_t i = 0; i < report->thread_count; i++)
        report->threads[i].stack_memory = (struct range){0};
}

static void keep_crashed_stack(struct report *report)
{
    struct report_thread *thread = report->crashed_thread;
    struct range stack = thread ? thread->stack_memory : (struct range){0};
    const struct report_memory *memory =
        range_find(report->memory, report->memory_count, sizeof *memory, stack.start);
    drop_memory(report);
    if (!memory || range_size(stack) == 0)
        return;
    stack.end = stack.start + MIN(MIN(stack.end, memory->range.end) - stack.start, KEPT_STACK_SIZE);
    report->memory[report->memory_count++] =
        (struct report_memory){stack, memory->bytes + (stack.start - memory->range.start)};
    thread->stack_memory = stack;
}

/* The others name the files that the process had mapped. */
static void keep_code_mappings(struct report *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->mapping_count; i++) {
        struct report_mapping mapping = report->mappings[i];
        if (mapping.permissions & MAPPING_EXECUTE ||
            report_find_module(report, mapping.range.start))
            report->mappings[kept++] = mapping;
    }
    report->mapping_count = kept;
}

static bool stack_enters(const struct stack *stack, struct range range)
{
    for (uint32_t i = 0; i < stack->count; i++)
        if (range_contains(range, frame_lookup_address(&stack->frames[i])))
            return true;
    return false;
}

static bool crash_enters(const struct report *report, struct range range)
{
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (report->related[role] && stack_enters(&report->related[role]->stack, range))
            return true;
    return stack_enters(&report->crashed_thread->stack, range);
}

static void keep_modules_of_crash(struct report *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->module_count; i++)
        if (report->modules[i].is_executable || crash_enters(report, report->modules[i].range))
            report->modules[kept++] = report->modules[i];
    report->module_count = kept;
}

static void keep_crashed_thread(struct report *report)
{
    report->mapping_count = report->annotations.count = 0;
    if (!report->crashed_thread)
        return;
    report->threads = report->crashed_thread;
    report->thread_count = 1;
    struct stack *stack = &report->crashed_thread->stack;
    if (stack->count > KEPT_FRAME_COUNT)
        *stack = (struct stack){stack->frames, KEPT_FRAME_COUNT, .stop_reason = STOP_LIMIT};
    keep_modules_of_crash(report);
}

void reduce_size(struct report *report, enum shrink_step step)
{
    static const char *const left_out[SHRINK_STEP_COUNT] = {
        [SHRINK_TO_CRASHED_STACK] = "attachments, and all memory but the crashed stack",
        [SHRINK_TO_NO_MEMORY] = "attachments, memory and breadcrumbs",
        [SHRINK_TO_CRASHED_THREAD] = "all but the crashed thread's innermost frames",
    };
    if (step == SHRINK_NOTHING)
        return;
    report->attachment_count = report->detached_attachment_count = 0;
    keep_crashed_stack(report);
    if (step >= SHRINK_TO_NO_MEMORY) {
        drop_memory(report);
        report->heap_error.block = 0;
        keep_code_mappings(report);
        report->breadcrumb_count = report->command_line.count = report->environment.count = 0;
    }
    if (step >= SHRINK_TO_CRASHED_THREAD)
        keep_crashed_thread(report);
    report_note(report, &report->omissions, "Left out to fit the server's limit: %s.",
                left_out[step]);
}

/* A wild jump or a smashed stack makes a "code address" out of any eight bytes of data. */
static uint64_t only_if_code(const struct report *report, uint64_t address)
{
    const struct report_mapping *mapping = report_find_mapping(report, address);
    bool is_code = report_find_module(report, address) || report_find_code_name(report, address) ||
                   (mapping && mapping->permissions & MAPPING_EXECUTE);
    return is_code ? address : address < NULL_PAGE_END ? 0 : WITHHELD_ADDRESS;
}

/* Other tools need a pc, which says no more than the first frame does. */
static struct report_thread frames_of(const struct report *report, struct report_thread thread)
{
    struct report_thread kept = {.tid = thread.tid, .name = thread.name, .stack = thread.stack};
    if (report->cpu && registers_has(&thread.registers, report->cpu->pc))
        registers_set(&kept.registers, report->cpu->pc,
                      only_if_code(report, thread.registers.value[report->cpu->pc]));
    for (struct frame *frame = kept.stack.frames; frame < kept.stack.frames + kept.stack.count;
         frame++) {
        frame->pc = only_if_code(report, frame->pc);
        frame->sp = 0;
    }
    struct overwritten_return *overwritten = &kept.stack.overwritten;
    overwritten->expected = only_if_code(report, overwritten->expected);
    overwritten->found = only_if_code(report, overwritten->found);
    return kept;
}

/* V8 names a compiled regular expression after its pattern, which may have been built from data. */
static void drop_regexp_patterns(struct report *report)
{
    for (size_t i = 0; i < report->code_name_count; i++)
        if (report->code_names[i].is_jit && strncmp(report->code_names[i].name, "RegExp", 6) == 0)
            report->code_names[i].name = "RegExp";
}

/* Names what stays, so that a field added to reports later is left out until it is listed here. */
void reduce_to_frames(struct report *report)
{
    for (size_t i = 0; i < report->thread_count; i++)
        report->threads[i] = frames_of(report, report->threads[i]);
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (report->related[role])
            *report->related[role] = frames_of(report, *report->related[role]);
    report->signal.address = only_if_code(report, report->signal.address);
    keep_code_mappings(report);
    drop_regexp_patterns(report);

    struct report whole = *report;
    report_init(report, whole.arena);
    memcpy(report->id, whole.id, sizeof report->id);
#define KEEP(field) report->field = whole.field
    KEEP(kind), KEEP(time), KEEP(pid), KEEP(is_foreign), KEEP(product), KEEP(version);
    KEEP(destination), KEEP(destination_hash), KEEP(consent);
    KEEP(cpu), KEEP(cpu_name), KEEP(cpu_count), KEEP(cpu_model), KEEP(kernel), KEEP(distribution);
    KEEP(signal), KEEP(exception_type), KEEP(threads), KEEP(thread_count), KEEP(crashed_thread);
    KEEP(modules), KEEP(module_count), KEEP(mappings), KEEP(mapping_count);
    KEEP(resident_size), KEEP(is_out_of_memory), KEEP(code_names), KEEP(code_name_count);
    KEEP(heap_error);
#undef KEEP
    memcpy(report->related, whole.related, sizeof report->related);
    report->privacy = PRIVACY_FRAMES_ONLY;
    report_note(report, &report->omissions,
                "Frames only: memory, registers, messages and the application's context are left "
                "out.");
}
