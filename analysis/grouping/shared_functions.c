#include "analysis/grouping/shared_functions.h"

static struct analysis_thread resolve_address(struct resolver *resolver, uint64_t address)
{
    struct frame *frame = ARENA_ARRAY(resolver->report->arena, struct frame, 1);
    if (!frame)
        return (struct analysis_thread){0};
    *frame = (struct frame){address, .flags = FRAME_EXACT_PC};
    struct report_thread thread = {.stack = {frame, 1}};
    struct analysis_thread resolved = {&thread};
    if (resolver_look_up(resolver, &thread, 1))
        resolver_build_frames(resolver, &resolved);
    resolved.thread = NULL;
    return resolved;
}

struct analysis_thread shared_functions_find(struct resolver *resolver, uint64_t address,
                                             uint64_t other)
{
    struct analysis_thread one = resolve_address(resolver, address);
    struct analysis_thread two = resolve_address(resolver, other);
    if (two.frame_count == 0 || two.frames->line == 0)
        return one;
    while (one.frame_count > 1 &&
           frames_find_function(two.frames, two.frame_count, one.frames) == two.frame_count) {
        one.frames++;
        one.frame_count--;
    }
    return one;
}
