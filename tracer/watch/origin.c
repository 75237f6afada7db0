#include "tracer/watch/origin.h"

#include "report/process/image.h"
#include "tracer/snapshot/stacks.h"
#include "unwinder/rules.h"

#include <signal.h>

static bool is_go_program(struct snapshot *snapshot)
{
    enum { GO_BUILD_ID = 4 };
    const struct report_module *program = report_executable(snapshot->report);
    struct image image;
    return program && image_read(&image, &snapshot->probe, program->range.start) &&
           range_size(image_find_note(&image, &snapshot->probe, "Go", GO_BUILD_ID)) > 0;
}

/* Go's handler returns, having made the fault look like a call that panics. So the chain of frame
 * pointers has the fault's pc as a return address. The goroutine may have moved since, to a larger
 * stack and to another thread. */
static bool find_go_panic(struct snapshot *snapshot, struct suspect *suspect)
{
    enum { DEPTH = 256 };
    const struct cpu *cpu = snapshot->report->cpu;
    unsigned fp = cpu->rules->frame_pointer;
    struct registers *registers = &suspect->fault.registers;
    struct {
        uintptr_t caller, return_address;
    } record = {(uintptr_t)snapshot->report->crashed_thread->registers.value[fp]};
    for (unsigned i = 0; i < DEPTH; i++) {
        uint64_t at = record.caller;
        if (!memory_read(&snapshot->probe, at, &record, sizeof record))
            return false;
        if (record.return_address != registers->value[cpu->pc])
            continue;
        registers->value[cpu->sp] += record.caller - registers->value[fp];
        registers->value[fp] = record.caller;
        return true;
    }
    return false;
}

/* A handler that calls kill() may have the signal delivered to any thread. */
static bool took_part(const struct snapshot *snapshot, const struct fault *fault)
{
    const struct report *report = snapshot->report;
    const struct report_signal *signal = &report->signal;
    return (uint32_t)fault->tid == report->crashed_thread->tid ||
           (signal->number == fault->signal.number && signal->code == SI_USER &&
            signal->sender_pid == (uint32_t)snapshot->status.inner_pid);
}

static bool examine(struct snapshot *snapshot, bool is_go, struct suspect *suspect)
{
    const struct fault *fault = &suspect->fault;
    struct tracee_status status;
    if (is_go && snapshot->report->kind == REPORT_CRASH && find_go_panic(snapshot, suspect)) {
        suspect->thread = snapshot->report->crashed_thread;
        suspect->seems_unhandled = true;
        return true;
    }
    suspect->thread = snapshot_find_thread(snapshot, fault->tid);
    if (!suspect->thread || !took_part(snapshot, fault))
        return false;
    suspect->seems_unhandled = tracee_read_status(fault->tid, &status) &&
                               tracee_set_has(status.blocked, fault->signal.number) &&
                               fault_has_signal_frame(fault);
    return true;
}

struct origin origin_prepare(struct snapshot *snapshot, const struct faults *faults)
{
    struct origin origin = {.is_go = is_go_program(snapshot)};
    for (size_t i = 0; i < faults->count; i++) {
        struct suspect suspect = {faults->items[i]};
        if (suspect.fault.pid != snapshot->status.pid ||
            !examine(snapshot, origin.is_go, &suspect) ||
            !ARENA_APPEND(snapshot->report->arena, origin.suspects, origin.count))
            continue;
        origin.suspects[origin.count - 1] = suspect;
        stacks_copy_earlier(snapshot, suspect.thread, &suspect.fault.registers);
    }
    return origin;
}

static bool is_at_fault(const struct cpu *cpu, const struct frame *frame, const struct fault *fault)
{
    return frame->pc == fault->registers.value[cpu->pc] &&
           frame->sp == fault->registers.value[cpu->sp];
}

/* A handler that returns from a signal that it has raised again is back at the fault, too. Where
 * the walk cannot tell, as in Go's handlers, the weaker signs decide. */
static bool is_unhandled(const struct report *report, const struct origin *origin,
                         const struct suspect *suspect)
{
    const struct stack *stack = &suspect->thread->stack;
    const struct report_signal *signal = &report->signal;
    bool is_new_fault = signal->code > 0 && signal->code != SI_KERNEL;
    for (uint32_t i = 0; i < stack->count; i++)
        if (is_at_fault(report->cpu, &stack->frames[i], &suspect->fault))
            return i == 0 ? !is_new_fault && report->kind == REPORT_CRASH
                          : stack->frames[i].flags & FRAME_EXACT_PC;
    return suspect->seems_unhandled && (origin->is_go || !stack_is_certain(stack));
}

bool origin_rewind(struct snapshot *snapshot, const struct origin *origin)
{
    struct report *report = snapshot->report;
    for (size_t i = 0; i < origin->count; i++) {
        const struct suspect *suspect = &origin->suspects[i];
        if (!is_unhandled(report, origin, suspect))
            continue;
        report->kind = REPORT_CRASH;
        report->signal = suspect->fault.signal;
        report->crashed_thread = suspect->thread;
        suspect->thread->registers = suspect->fault.registers;
        suspect->thread->stack = (struct stack){0};
        return true;
    }
    return false;
}
