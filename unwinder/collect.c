#include "unwinder/walk.h"

/* Past the inner frames, the buffer is a ring. */
static uint32_t slot_for(uint32_t depth)
{
    if (depth < STACK_INNER_FRAMES)
        return depth;
    return STACK_INNER_FRAMES + (depth - STACK_INNER_FRAMES) % STACK_OUTER_FRAMES;
}

static void reverse(struct frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct frame swapped = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = swapped;
    }
}

static void close_ring(struct stack *stack)
{
    struct frame *ring = stack->frames + STACK_INNER_FRAMES;
    size_t oldest = stack->omitted % STACK_OUTER_FRAMES;
    reverse(ring, oldest);
    reverse(ring + oldest, STACK_OUTER_FRAMES - oldest);
    reverse(ring, STACK_OUTER_FRAMES);
    stack->omitted_at = STACK_INNER_FRAMES;

    struct overwritten_return *overwritten = &stack->overwritten;
    if (overwritten->frame >= STACK_INNER_FRAMES + stack->omitted)
        overwritten->frame -= stack->omitted;
    else if (overwritten->frame >= STACK_INNER_FRAMES)
        *overwritten = (struct overwritten_return){0};
}

void walk_collect(struct walk_cursor *cursor, struct frame buffer[STACK_FRAME_LIMIT],
                  struct stack *stack)
{
    uint32_t count = 0;
    for (bool more = cursor->stop_reason == STOP_NOT_WALKED; more; more = walk_step(cursor))
        buffer[slot_for(count++)] = walk_frame_describe(cursor->target->cpu, &cursor->frame);

    uint32_t kept = count < STACK_FRAME_LIMIT ? count : STACK_FRAME_LIMIT;
    *stack = (struct stack){.frames = buffer,
                            .count = kept,
                            .omitted = count - kept,
                            .stop_reason = cursor->stop_reason,
                            .overwritten = cursor->overwritten};
    if (stack->omitted > 0)
        close_ring(stack);
}
