/* The trace that the handler prints itself when no reporter has. `faultline symbolize` reads these
 * lines back, so their form is an interface. */
#include "handler/capture/plain_trace.h"

#include "base/file.h"
#include "handler/capture/elf_symbols.h"

#include <string.h>
#include <unistd.h>

/* Of a longer stack, both ends are printed. */
enum { INNER_LINES = 64, OUTER_LINES = 16, LINE_SIZE = 2048 };

void plain_trace_line(const struct capture *capture, const char *format, ...)
{
    char raw_bytes[LINE_SIZE], line_bytes[LINE_SIZE];
    struct text raw = TEXT_IN(raw_bytes), line = text_begin(line_bytes, sizeof line_bytes - 1);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&line, raw.bytes, raw.length);
    line.bytes[line.length] = '\n';
    if (capture->may_print)
        file_write_all(STDERR_FILENO, line.bytes, line.length + 1);
}

static void print_cause(const struct capture *capture)
{
    const struct report *report = &capture->report;
    char bytes[48];
    struct text address = TEXT_IN(bytes);
    if (report->signal.code > 0)
        text_format(&address, " (address 0x%llx)", (unsigned long long)report->signal.address);
    plain_trace_line(capture, "%s crashed: %s in thread \"%s\"%s", report->product,
                     report_signal_name(report->signal.number),
                     report->crashed_thread ? report->crashed_thread->name : "", address.bytes);
    if (report->abort_message[0])
        plain_trace_line(capture, "  %s", report->abort_message);
    if (report->exception_type[0])
        plain_trace_line(capture, "  uncaught exception %s: %s", report->exception_type,
                         report->exception_what);
}

static void print_frame(const struct capture *capture, const struct frame *frame, uint32_t number)
{
    const struct report *report = &capture->report;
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
    if (frame->trust != TRUST_CONTEXT && frame_lookup_address(frame) == frame->pc)
        text_append_string(&line, " [interrupted]");
    else if (frame->trust != TRUST_CFI)
        text_format(&line, " [%s]", frame_trust_name(frame->trust));
    plain_trace_line(capture, "  #%u 0x%llx%s", number, (unsigned long long)frame->pc, line.bytes);
}

static uint32_t depth_of(const struct stack *stack, uint32_t index)
{
    return index + (stack->omitted > 0 && index >= stack->omitted_at ? stack->omitted : 0);
}

static void print_stack(const struct capture *capture, const struct stack *stack)
{
    uint32_t next_depth = 0;
    for (uint32_t i = 0, lines = 0; i < stack->count; i++) {
        bool repeats = i > 1 && i + 1 < stack->count &&
                       stack->frames[i].pc == stack->frames[i - 1].pc &&
                       stack->frames[i].pc == stack->frames[i + 1].pc;
        if (repeats || (lines >= INNER_LINES && i + OUTER_LINES < stack->count))
            continue;
        if (depth_of(stack, i) > next_depth)
            plain_trace_line(capture, "  ... %u more frames", depth_of(stack, i) - next_depth);
        print_frame(capture, &stack->frames[i], depth_of(stack, i));
        next_depth = depth_of(stack, i) + 1;
        lines++;
    }
    if (stack->stop_reason != STOP_END_OF_STACK)
        plain_trace_line(capture, "  (the walk stopped: %s)", stop_reason_name(stack->stop_reason));
}

void capture_print_frames(struct capture *capture)
{
    struct report_thread *thread = capture->report.crashed_thread;
    if (capture->may_print && !capture->printed) {
        print_cause(capture);
        if (thread && thread->stack.count == 0) { /* the walk was cut short */
            struct frame top = {thread->registers.value[capture->report.cpu->pc],
                                .trust = TRUST_CONTEXT, .flags = FRAME_EXACT_PC};
            print_frame(capture, &top, 0);
        } else if (thread) {
            elf_symbols_name_frames(capture, &thread->stack, false);
            print_stack(capture, &thread->stack);
        }
        if (capture->path)
            plain_trace_line(capture, "Saved as %s", capture->path);
    }
    const char *destination = capture->settings->destination;
    if (destination[0] && !strstr(destination, "://"))
        plain_trace_line(capture,
                         "faultline: nothing is uploaded: the URL lacks https:// or http://");
    const char *cause = capture->store_error.message;
    if (!capture->path)
        plain_trace_line(capture, "faultline: the report was not saved: %s", cause);
    else if (capture->store_error.status != FAULTLINE_OK)
        plain_trace_line(capture, "faultline: %s; the report is in %s", cause, capture->path);
}
