/* The walked stacks: all of them in our own stream, and the certain ones in Sentry's. */
#include "report/minidump/write.h"

static void write_faultline_stack(struct minidump_output *output, const struct report *report,
                                  size_t thread_index)
{
    const struct report_thread *thread = &report->threads[thread_index];
    const struct stack *stack = &thread->stack;
    struct md_faultline_stack header = {0};
    MD_SET(output, header.thread_index, thread_index);
    MD_SET(output, header.frame_count, stack->count);
    MD_SET(output, header.omitted, stack->omitted);
    MD_SET(output, header.omitted_at, stack->omitted_at);
    MD_SET(output, header.stop_reason, stack->stop_reason);
    MD_SET(output, header.overwritten, stack->overwritten.detected);
    MD_SET(output, header.overwritten_frame, stack->overwritten.frame);
    MD_SET(output, header.expected_return, stack->overwritten.expected);
    MD_SET(output, header.found_return, stack->overwritten.found);
    OUTPUT_STRUCT(output, header);

    uint64_t sp = report_thread_sp(report, thread);
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        struct md_faultline_frame entry = {0};
        MD_SET(output, entry.pc, frame->pc);
        MD_SET(output, entry.trust, frame->trust);
        MD_SET(output, entry.flags, frame->flags);
        if (frame->sp) {
            MD_SET(output, entry.has_sp, true);
            MD_SET(output, entry.sp_step, frame->sp - sp);
            sp = frame->sp;
        }
        OUTPUT_STRUCT(output, entry);
    }
}

static void write_faultline_stacks(struct minidump_output *output, const struct report *report)
{
    size_t walked = 0;
    for (size_t i = 0; i < report->thread_count; i++)
        walked += report->threads[i].stack.stop_reason != STOP_NOT_WALKED;
    uint32_t stream = output_u32(output, MD_FAULTLINE_VERSION);
    output_u32(output, walked);
    for (size_t i = 0; i < report->thread_count; i++)
        if (report->threads[i].stack.stop_reason != STOP_NOT_WALKED)
            write_faultline_stack(output, report, i);
    output_end_stream(output, MD_FAULTLINE_FRAMES, stream);
}

/* Sentry's stream can mark neither a guess nor a gap, and it replaces the server's own walk. */
static uint32_t sentry_frame_count(const struct report_thread *thread)
{
    return stack_is_certain(&thread->stack) && thread->stack.omitted == 0 ? thread->stack.count : 0;
}

static void write_sentry_stacks(struct minidump_output *output, const struct report *report)
{
    size_t threads = 0, frames = 0;
    for (size_t i = 0; i < report->thread_count; i++) {
        uint32_t count = sentry_frame_count(&report->threads[i]);
        threads += count > 0;
        frames += count;
    }
    if (threads == 0)
        return;

    struct md_sentry_header header = {0};
    MD_SET(output, header.version, 1);
    MD_SET(output, header.thread_count, threads);
    MD_SET(output, header.frame_count, frames);
    uint32_t stream = OUTPUT_STRUCT(output, header);
    for (size_t i = 0, first = 0; i < report->thread_count; i++) {
        uint32_t count = sentry_frame_count(&report->threads[i]);
        struct md_sentry_thread entry;
        MD_SET(output, entry.tid, report->threads[i].tid);
        MD_SET(output, entry.first_frame, first);
        MD_SET(output, entry.frame_count, count);
        if (count > 0)
            OUTPUT_STRUCT(output, entry);
        first += count;
    }
    output_align(output, 8);
    for (size_t i = 0; i < report->thread_count; i++) {
        for (uint32_t f = 0, count = sentry_frame_count(&report->threads[i]); f < count; f++) {
            struct md_sentry_frame entry = {0};
            MD_SET(output, entry.address, report->threads[i].stack.frames[f].pc);
            OUTPUT_STRUCT(output, entry);
        }
    }
    output_end_stream(output, MD_SENTRY_STACKS, stream);
}

void minidump_write_frames(struct minidump_output *output, const struct report *report)
{
    write_faultline_stacks(output, report);
    write_sentry_stacks(output, report);
}
