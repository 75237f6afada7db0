/* The trace that the handler prints itself when no reporter has. `faultline symbolize` reads these
 * lines back, so their form is an interface. */
#include "handler/capture/plain_trace.h"

#include "base/text.h"
#include "handler/capture/elf_symbols.h"
#include "handler/launch/stderr.h"

/* Of a longer stack, both ends are printed. */
enum { INNER_LINES = 64, OUTER_LINES = 16, LINE_SIZE = 2048 };

static void print_cause(const struct report *report)
{
    char bytes[48];
    struct text address = TEXT_IN(bytes);
    if (report->signal.code > 0)
        text_format(&address, " (address 0x%llx)", (unsigned long long)report->signal.address);
    stderr_print_line("%s %s %s in thread \"%s\"%s", report->product,
                      report->heap_error.went_on ? "went on after" : "crashed:",
                      report->heap_error.went_on ? "a heap error"
                                                 : report_signal_name(report->signal.number),
                      report->crashed_thread ? report->crashed_thread->name : "", address.bytes);
    if (report->abort_message[0])
        stderr_print_line("  %s", report->abort_message);
    if (report->exception_type[0])
        stderr_print_line("  uncaught exception %s: %s", report->exception_type,
                          report->exception_what);
}

static void print_frame(const struct report *report, const struct frame *frame, uint32_t number)
{
    char bytes[LINE_SIZE];
    struct text line = TEXT_IN(bytes);
    const struct report_module *module = report_find_module(report, frame_lookup_address(frame));
    if (module)
        text_format(&line, " %s+0x%llx", module->path,
                    (unsigned long long)(frame->pc - module->range.start));
    if (module && module->build_id_size > 0) {
        text_append_string(&line, " (build id ");
        text_append_hex(&line, module->build_id, module->build_id_size);
        text_append_string(&line, ")");
    }
    const struct report_code_name *code =
        report_find_code_name(report, frame_lookup_address(frame));
    if (code)
        text_format(&line, " %s+0x%llx", code->name,
                    (unsigned long long)(frame->pc - code->range.start));
    bool is_interrupted = frame->trust != TRUST_CONTEXT && frame_lookup_address(frame) == frame->pc;
    if (is_interrupted)
        text_append_string(&line, " [interrupted]");
    if (is_interrupted ? frame->trust == TRUST_TROLL_LIKELY : frame->trust != TRUST_CFI)
        text_format(&line, " [%s]", frame_trust_name(frame->trust));
    stderr_print_line("  #%u 0x%llx%s", number, (unsigned long long)frame->pc, line.bytes);
}

static uint32_t depth_of(const struct stack *stack, uint32_t index)
{
    return index + (stack->omitted > 0 && index >= stack->omitted_at ? stack->omitted : 0);
}

static void print_stack(const struct report *report, const struct stack *stack)
{
    uint32_t next_depth = 0;
    for (uint32_t i = 0, lines = 0; i < stack->count; i++) {
        bool repeats = i > 1 && i + 1 < stack->count &&
                       stack->frames[i].pc == stack->frames[i - 1].pc &&
                       stack->frames[i].pc == stack->frames[i + 1].pc;
        if (repeats || (lines >= INNER_LINES && i + OUTER_LINES < stack->count))
            continue;
        if (depth_of(stack, i) > next_depth)
            stderr_print_line("  ... %u more frames", depth_of(stack, i) - next_depth);
        print_frame(report, &stack->frames[i], depth_of(stack, i));
        next_depth = depth_of(stack, i) + 1;
        lines++;
    }
    if (stack->stop_reason != STOP_END_OF_STACK)
        stderr_print_line("  (the walk stopped: %s)", stop_reason_name(stack->stop_reason));
}

void plain_trace_print(struct report *report, struct memory_probe *probe)
{
    const struct report_thread *thread = report->crashed_thread;
    print_cause(report);
    if (thread && thread->stack.count == 0) { /* the walk was cut short */
        struct frame top = {thread->registers.value[report->cpu->pc], .trust = TRUST_CONTEXT,
                            .flags = FRAME_EXACT_PC};
        print_frame(report, &top, 0);
    } else if (thread) {
        elf_symbols_name_frames(report, probe, &thread->stack, false);
        print_stack(report, &thread->stack);
    }
    for (enum related_role role = RELATED_ROLE_COUNT; role-- > 0;) {
        const struct report_thread *related = report->related[role];
        if (!related)
            continue;
        stderr_print_line("%s by thread %u:", report_role_name(role), related->tid);
        elf_symbols_name_frames(report, probe, &related->stack, false);
        print_stack(report, &related->stack);
    }
}
