/* The stacks that were walked when the report was written. */
#include "report/minidump/input.h"

static bool read_frames(struct minidump_input *input, const struct md_faultline_frame *entries,
                        uint64_t sp, struct stack *stack)
{
    stack->frames = ARENA_ARRAY(input->report->arena, struct frame, stack->count);
    for (uint32_t i = 0; stack->frames && i < stack->count; i++) {
        if (entries[i].trust[0] >= TRUST_COUNT)
            return false;
        sp += MD_GET(input, entries[i].sp_step);
        stack->frames[i] = (struct frame){.pc = MD_GET(input, entries[i].pc),
                                          .sp = entries[i].has_sp[0] ? sp : 0,
                                          .trust = entries[i].trust[0],
                                          .flags = entries[i].flags[0]};
    }
    return stack->frames != NULL;
}

static bool read_stack(struct minidump_input *input, struct span *stream)
{
    struct report *report = input->report;
    const struct md_faultline_stack *header = SPAN_TAKE(stream, struct md_faultline_stack);
    if (!header || MD_GET(input, header->thread_index) >= report->thread_count ||
        header->stop_reason[0] == STOP_NOT_WALKED || header->stop_reason[0] >= STOP_COUNT)
        return false;
    struct report_thread *thread = &report->threads[MD_GET(input, header->thread_index)];
    struct stack stack = {
        .count = MD_GET32(input, header->frame_count),
        .omitted = MD_GET32(input, header->omitted),
        .omitted_at = MD_GET32(input, header->omitted_at),
        .stop_reason = header->stop_reason[0],
        .overwritten = {.detected = header->overwritten[0],
                        .frame = MD_GET32(input, header->overwritten_frame),
                        .expected = MD_GET(input, header->expected_return),
                        .found = MD_GET(input, header->found_return)},
    };
    const struct md_faultline_frame *entries =
        span_take(stream, (uint64_t)stack.count * sizeof *entries);
    if (!entries || stack.count > STACK_FRAME_LIMIT ||
        (stack.omitted > 0 && stack.omitted_at > stack.count) ||
        !read_frames(input, entries, report_thread_sp(report, thread), &stack))
        return false;
    stack.overwritten.detected &= stack.overwritten.frame < stack.count;
    thread->stack = stack;
    return true;
}

void minidump_read_frames(struct minidump_input *input)
{
    struct span stream = input_stream(input, MD_FAULTLINE_FRAMES);
    if (stream.size == 0)
        return;
    const struct md_faultline_list *list = SPAN_TAKE(&stream, struct md_faultline_list);
    bool readable = list && MD_GET(input, list->version) == MD_FAULTLINE_VERSION;
    for (uint32_t i = 0; readable && i < MD_GET(input, list->count); i++)
        readable = read_stack(input, &stream);
    if (!readable)
        report_note(input->report, &input->report->damage, "Some stored frames could not be read.");
}
