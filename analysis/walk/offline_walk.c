#include "analysis/walk/offline_walk.h"

#include "analysis/walk/stored_process.h"
#include "base/clock.h"

#include <string.h>

/* Far more than any real report needs: it bounds the work that a crafted one can cause. */
#define TIME_LIMIT (20 * SECOND)

struct quality {
    bool is_ended, used_return_stack;
    uint32_t reliable; /* frames that are more certain than troll-likely */
    uint32_t likely, trolled;
};

static struct quality measure_quality(const struct stack *stack)
{
    struct quality quality = {.is_ended = stack->stop_reason == STOP_END_OF_STACK,
                              .reliable = stack->omitted};
    for (uint32_t i = 0; i < stack->count; i++) {
        quality.used_return_stack |= stack->frames[i].trust == TRUST_RETURN_STACK;
        quality.likely += stack->frames[i].trust == TRUST_TROLL_LIKELY;
        quality.trolled += stack->frames[i].trust >= TRUST_TROLL_VALID;
    }
    quality.reliable += stack->count - quality.likely;
    return quality;
}

static bool continues(const struct stack *longer, const struct stack *shorter)
{
    for (uint32_t i = 0; i < shorter->count; i++)
        if (i >= longer->count || longer->frames[i].pc != shorter->frames[i].pc)
            return false;
    return longer->count > shorter->count || longer->stop_reason == STOP_END_OF_STACK;
}

/* The handler could read what a dump lacks: generated code, the return stack and all of a deep
 * stack. So its walk is preferred to a new one that only guesses differently or skips frames. */
static bool is_better(const struct stack *fresh, const struct stack *stored)
{
    if (stored->stop_reason == STOP_NOT_WALKED)
        return true;
    struct quality after = measure_quality(fresh), before = measure_quality(stored);
    if (before.used_return_stack || (before.is_ended && !after.is_ended))
        return false;
    if (stack_is_certain(fresh) || (!before.is_ended && continues(fresh, stored)))
        return true;
    if (after.likely != before.likely)
        return after.likely < before.likely &&
               (after.is_ended || after.reliable >= before.reliable);
    return after.is_ended != before.is_ended ||
           (after.reliable == before.reliable && after.trolled < before.trolled);
}

static bool walk_thread(struct report *report, struct walk_cursor *cursor, struct frame *buffer,
                        struct report_thread *thread)
{
    struct stack fresh;
    walk_restart(cursor, &thread->registers);
    walk_collect(cursor, buffer, &fresh);
    if (!is_better(&fresh, &thread->stack))
        return true;
    fresh.frames = ARENA_ARRAY(report->arena, struct frame, fresh.count + 1);
    if (!fresh.frames)
        return false;
    memcpy(fresh.frames, buffer, fresh.count * sizeof *buffer);
    thread->stack = fresh;
    return true;
}

static bool needs_walk(const struct report *report, struct report_thread *thread)
{
    if (!report->cpu && thread->stack.stop_reason == STOP_NOT_WALKED)
        thread->stack.stop_reason = STOP_UNKNOWN_CPU;
    bool is_frames_only = thread->stack.count > 0 && range_size(thread->stack_memory) == 0;
    return report->cpu && !is_frames_only && !stack_is_certain(&thread->stack);
}

bool offline_walk_threads(struct report *report, struct symbols *symbols)
{
    size_t first = 0;
    while (first < report->thread_count && !needs_walk(report, &report->threads[first]))
        first++;
    if (first == report->thread_count)
        return true;

    struct frame *buffer = ARENA_ARRAY(report->arena, struct frame, STACK_FRAME_LIMIT);
    struct walk_target *target = buffer ? stored_process_open(report, symbols) : NULL;
    if (!target)
        return false;
    target->deadline = clock_read(CLOCK_MONOTONIC) + TIME_LIMIT;
    struct walk_cursor cursor = {.target = target};
    struct report_thread *crashed = report->crashed_thread;
    bool done =
        !crashed || !needs_walk(report, crashed) || walk_thread(report, &cursor, buffer, crashed);
    for (size_t i = first; done && i < report->thread_count; i++)
        if (&report->threads[i] != crashed && needs_walk(report, &report->threads[i]))
            done = walk_thread(report, &cursor, buffer, &report->threads[i]);
    stored_process_close(target);
    return done;
}
