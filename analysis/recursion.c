#include "analysis/recursion.h"

#include "base/macros.h"

#include <string.h>

enum {
    FOLD_MINIMUM = 4,   /* frames that a fold must hide */
    CYCLE_WINDOW = 512, /* the innermost frames, in which the cycle is sought */
    CYCLE_MINIMUM = 4,  /* appearances of a function in it */
};

struct recursion_run recursion_find_run(const struct analysis_frame *frames, size_t count)
{
    struct recursion_run best = {0};
    for (size_t period = 1; period <= RECURSION_PERIOD_LIMIT && 3 * period <= count; period++) {
        /* The innermost call often stops at another line, and must not stand for the rest. */
        if (frames[period].line != frames[0].line)
            continue;
        size_t end = period;
        while (end < count && frames[end].identity == frames[end - period].identity)
            end++;
        size_t repeats = end / period - 1, hidden = repeats * period;
        if (repeats >= 2 && hidden >= FOLD_MINIMUM && hidden > best.repeats * best.period)
            best = (struct recursion_run){period, repeats};
    }
    return best;
}

static size_t count_appearances(const struct analysis_frame *frames, size_t count,
                                uint64_t identity)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += frames[i].identity == identity;
    return found;
}

/* An order that does not depend on load addresses. */
static bool sorts_before(const struct analysis_frame *a, const struct analysis_frame *b)
{
    if (a->function && b->function)
        return strcmp(a->function, b->function) < 0;
    if (a->function || b->function)
        return a->function != NULL;
    return a->machine->pc - (a->module ? a->module->range.start : 0) <
           b->machine->pc - (b->module ? b->module->range.start : 0);
}

static void add_to_cycle(struct recursion_cycle *cycle, const struct analysis_frame *frame)
{
    for (size_t i = 0; i < cycle->count; i++) {
        if (cycle->frames[i]->identity == frame->identity)
            return;
    }
    if (cycle->count < RECURSION_CYCLE_LIMIT)
        cycle->frames[cycle->count++] = frame;
    else
        cycle->has_more = true;
}

struct recursion_cycle recursion_find_cycle(const struct analysis_thread *thread)
{
    const struct analysis_frame *frames = thread->frames;
    size_t count = MIN(thread->frame_count, (size_t)CYCLE_WINDOW), start = count;
    bool recurs[CYCLE_WINDOW];
    for (size_t i = 0; i < count; i++) {
        recurs[i] = count_appearances(frames, count, frames[i].identity) >= CYCLE_MINIMUM;
        if (recurs[i] && (start == count || !sorts_before(&frames[start], &frames[i])))
            start = i;
    }
    struct recursion_cycle cycle = {0};
    for (size_t step = 0; start < count && step < count; step++) {
        size_t i = (start + count - step) % count;
        if (recurs[i])
            add_to_cycle(&cycle, &frames[i]);
    }
    return cycle;
}
