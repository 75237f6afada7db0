#include "analysis/grouping/shared_functions.h"

#include "analysis/runtime.h"

struct analysis_thread shared_functions_at(struct resolver *resolver, uint64_t address)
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

static bool is_shared(struct analysis_thread one, size_t index, struct analysis_thread other)
{
    return index + 1 == one.frame_count || other.frame_count == 0 || other.frames->line == 0 ||
           frames_find_function(other.frames, other.frame_count, &one.frames[index]) <
               other.frame_count;
}

size_t shared_functions_count(struct analysis_thread one, struct analysis_thread other)
{
    size_t count = 0;
    for (size_t i = 0; i < one.frame_count; i++)
        count += is_shared(one, i, other);
    return count;
}

struct analysis_thread shared_functions_select(struct analysis_thread one,
                                               struct analysis_thread other)
{
    while (one.frame_count > 0 && !is_shared(one, 0, other)) {
        one.frames++;
        one.frame_count--;
    }
    return one;
}

struct analysis_thread shared_functions_find(struct resolver *resolver, uint64_t address,
                                             uint64_t other)
{
    struct analysis_thread second = shared_functions_at(resolver, other);
    struct analysis_thread first = shared_functions_at(resolver, address);
    size_t kept = 0;
    for (size_t i = 0; i < first.frame_count; i++) {
        if (is_shared(first, i, second))
            first.frames[kept++] = first.frames[i];
    }
    first.frame_count = kept;
    return first;
}

struct analysis_thread shared_functions_first_own(struct analysis_thread functions)
{
    for (size_t i = 0; i < functions.frame_count; i++) {
        if (runtime_is_own_frame(&functions.frames[i]))
            return (struct analysis_thread){.frames = &functions.frames[i], .frame_count = 1};
    }
    return (struct analysis_thread){0};
}
