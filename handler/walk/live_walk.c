#include "handler/walk/live_walk.h"

#include "base/macros.h"
#include "handler/walk/live_process.h"
#include "handler/walk/loaded_modules.h"
#include "handler/walk/thread_stack.h"
#include "unwinder/frame_cache.h"
#include "unwinder/return_ring.h"
#include "unwinder/twin.h"
#include "unwinder/walk.h"

#include <string.h>

void live_walk_prepare(void)
{
    live_process_prepare();
    loaded_modules_prepare();
    thread_stack_prepare();
}

#pragma weak faultline_return_rings

/* A copy, because the thread may still be running, and the list may be as damaged as the rest. */
static bool copy_return_ring(struct memory_probe *probe, uint32_t tid, struct return_ring *copy)
{
    struct return_ring *ring = &faultline_return_rings ? faultline_return_rings : NULL;
    for (size_t i = 0; i < REPORT_THREAD_LIMIT; i++, ring = ring->next) {
        if (memory_readable_size(probe, (uintptr_t)ring, sizeof *ring) < sizeof *ring)
            break;
        if ((uint32_t)ring->tid == tid)
            return memory_read(probe, (uintptr_t)ring, copy, sizeof *copy);
    }
    return false;
}

/* In the order that touches the fewest pages. */
struct workspace {
    struct frame frames[STACK_FRAME_LIMIT];
    struct return_ring return_ring;
    struct live_process process;
    struct walk_cursor cursor;
    struct frame_cache cache;
    struct twins twins;
    uint64_t cached_rules[256], checksums[256];
    struct live_cfi_entry rules[64];
};

static void collect(struct workspace *work, struct report_thread *thread,
                    const struct frame_cache *cache, const struct return_ring *ring)
{
    walk_restart(&work->cursor, &thread->registers);
    work->cursor.cache = cache;
    work->cursor.return_ring = ring;
    work->process.cfi.lacked_register = false;
    walk_collect(&work->cursor, work->frames, &thread->stack);
}

static void find_frames(const struct report *report, struct workspace *work,
                        struct report_thread *thread)
{
    struct stack *stack = &thread->stack;
    collect(work, thread, &work->cache, NULL);
    bool is_crashed = thread == report->crashed_thread, is_certain = stack_is_certain(stack);
    /* The cache follows few registers, and code without CFI may need the others. */
    bool needs_registers = work->cursor.used_cache &&
                           (work->process.cfi.lacked_register || (is_crashed && !is_certain));
    /* Finding a ring takes time, which is not worth it for another thread with a certain stack. */
    if ((is_crashed || !is_certain) &&
        copy_return_ring(&work->process.probe, thread->tid, &work->return_ring))
        collect(work, thread, NULL, &work->return_ring);
    else if (needs_registers)
        collect(work, thread, NULL, NULL);
}

static void walk_thread(struct report *report, struct workspace *work, struct report_thread *thread)
{
    struct stack *stack = &thread->stack;
    struct twin self = {&thread->registers, thread->stack_top, stack};
    bool is_copied = twins_copy(&work->twins, &work->process.target, &self, work->frames);
    if (!is_copied)
        find_frames(report, work, thread);
    stack->frames = ARENA_ARRAY(report->arena, struct frame, stack->count);
    if (stack->frames)
        memcpy(stack->frames, work->frames, stack->count * sizeof *stack->frames);
    else if (stack->count > 0)
        *stack = (struct stack){.stop_reason = STOP_NOT_WALKED};
    if (!is_copied)
        twins_add(&work->twins, &self);
}

void live_walk_threads(struct report *report, uint64_t deadline)
{
    struct workspace *work = ARENA_ARRAY(report->arena, struct workspace, 1);
    if (!work)
        return;
    live_process_begin(&work->process, report, report->cpu, work->rules, COUNT(work->rules));
    work->process.target.deadline = deadline;
    work->process.probe.others_run = report_process_goes_on(report);
    if (work->process.probe.others_run)
        work->process.lines = ARENA_ARRAY(report->arena, struct line_cache, 1);
    work->cursor.target = &work->process.target;
    work->cache = (struct frame_cache){work->cached_rules, work->checksums, COUNT(work->checksums)};

    if (report->crashed_thread)
        walk_thread(report, work, report->crashed_thread);
    for (size_t i = 0; i < report->thread_count; i++)
        if (&report->threads[i] != report->crashed_thread)
            walk_thread(report, work, &report->threads[i]);

    const char *problem =
        work->process.cfi.was_busy ? "was in use by a stopped thread" : live_cfi_problem();
    if (problem)
        report_note(report, &report->omissions,
                    "The handler walked stacks without unwind tables, because libunwind %s.",
                    problem);
}
