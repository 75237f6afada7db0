#include "analysis/variables/inspect.h"

#include "analysis/variables/instructions.h"
#include "analysis/variables/variables.h"
#include "analysis/walk/stored_process.h"
#include "base/macros.h"

struct inspector {
    struct process process;
    struct process_cache cache;
    struct walk_target *target; /* NULL if the CPU is unknown */
    struct disassembler disassembler;
    const char *no_disassembler_reason;
};

const char *value_state_name(enum value_state state)
{
    static const char *const names[] = {"known", "optimized-out", "not-captured", "unsupported"};
    return names[state];
}

const struct inspected_scope *inspection_find_scope(const struct inspection *inspection,
                                                    const struct analysis_thread *thread,
                                                    size_t index)
{
    const struct frame *machine = thread->frames[index].machine;
    uint32_t inline_index = 0;
    while (inline_index < index && thread->frames[index - inline_index - 1].machine == machine)
        inline_index++;
    for (size_t i = 0; inspection && i < inspection->scope_count; i++) {
        const struct inspected_scope *scope = &inspection->scopes[i];
        if (&thread->thread->stack.frames[scope->frame] == machine &&
            scope->inline_index == inline_index)
            return scope;
    }
    return NULL;
}

static void inspect_registers(struct inspection *inspection, const struct process *process,
                              const struct report_thread *thread)
{
    const struct registers *registers = &thread->registers;
    const struct cpu *cpu = process->report->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        if (!registers_has(registers, i))
            continue;
        char buffer[512];
        struct text description = TEXT_IN(buffer);
        process_describe_address(process, thread, registers->value[i], &description);
        struct inspected_register *added =
            ARENA_APPEND(process->arena, inspection->registers, inspection->register_count);
        if (added)
            *added =
                (struct inspected_register){cpu->registers[i].name, registers->value[i],
                                            arena_copy(process->arena, buffer, description.length)};
    }
}

/* A stack keeps only each frame's pc and sp, so the thread is walked again for the rest. This
 * moves the cursor on to a frame, unless the new walk, with the files that are found now, misses
 * it. */
static bool seek_frame(struct walk_cursor *cursor, const struct frame *frame)
{
    const struct cpu *cpu = cursor->target->cpu;
    for (int steps = 0; cursor->stop_reason == STOP_NOT_WALKED && steps < INSPECT_FRAME_LIMIT;
         steps++) {
        const struct registers *registers = &cursor->frame.registers;
        uint64_t sp = registers_has(registers, cpu->sp) ? registers->value[cpu->sp] : 0;
        if (sp == frame->sp && registers->value[cpu->pc] == frame->pc)
            return true;
        if (sp > frame->sp && !(cursor->frame.flags & FRAME_TRAMPOLINE))
            break;
        walk_step(cursor);
    }
    return false;
}

/* Asks the CFI itself and not the next frame, which may be a guess or, when the return address
 * has been overwritten, missing. */
static uint64_t find_cfa(const struct walk_target *target, const struct activation *activation)
{
    struct walk_frame callee = {activation->registers, .flags = activation->frame.flags};
    struct walk_frame caller = {0};
    enum step_result result = target->accessors->step_cfi(
        target->context, frame_lookup_address(&activation->frame), &callee, &caller);
    unsigned sp = target->cpu->sp;
    return result != STEP_NONE && registers_has(&caller.registers, sp) ? caller.registers.value[sp]
                                                                       : 0;
}

static void recover_registers(struct activation *activation, struct walk_cursor *cursor)
{
    const struct cpu *cpu = cursor->target->cpu;
    const struct frame *frame = &activation->frame;
    if (frame->trust == TRUST_TROLL_LIKELY)
        return;
    if (seek_frame(cursor, frame)) {
        activation->registers = cursor->frame.registers;
        activation->has_all_preserved = cursor->frame.trust == TRUST_CFI;
    } else if (frame->sp) {
        registers_set(&activation->registers, cpu->pc, frame->pc);
        registers_set(&activation->registers, cpu->sp, frame->sp);
    }
    activation->cfa = find_cfa(cursor->target, activation);
}

static bool inspect_frames(struct inspection *inspection, const struct process *process,
                           const struct walk_target *target, const struct registers *registers,
                           const struct stack *stack)
{
    uint32_t count = MIN(stack->count, INSPECT_FRAME_LIMIT);
    struct activation *activations = ARENA_ARRAY(process->arena, struct activation, count + 1);
    struct walk_cursor cursor;
    if (!activations)
        return false;
    walk_begin(&cursor, target, registers);
    for (uint32_t i = 0; i < count; i++) {
        activations[i] = (struct activation){process, stack->frames[i]};
        activations[i].caller = i + 1 < count ? &activations[i + 1] : NULL;
        recover_registers(&activations[i], &cursor);
        if (!activation_find_scopes(&activations[i]))
            return false;
        if (i > 0)
            activation_pass_scratch_registers(&activations[i - 1], &activations[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        variables_inspect(inspection, &activations[i], i);
    return true;
}

struct inspector *inspector_open(const struct report *report, struct symbols *symbols)
{
    struct inspector *inspector = ARENA_ARRAY(report->arena, struct inspector, 1);
    if (!inspector || !report->cpu)
        return inspector;
    inspector->process = (struct process){report, symbols, report->arena, &inspector->cache};
    if (!process_index_stacks(&inspector->process))
        return NULL;
    inspector->target = stored_process_open(report, symbols);
    if (!inspector->target)
        return NULL;
    inspector->no_disassembler_reason = disassembler_open(&inspector->disassembler, report->cpu);
    return inspector;
}

void inspector_close(struct inspector *inspector)
{
    if (!inspector || !inspector->target)
        return;
    stored_process_close(inspector->target);
    table_release(&inspector->cache.code_at_instructions);
    table_release(&inspector->cache.code_at_calls);
    table_release(&inspector->cache.unit_functions);
    table_release(&inspector->cache.disassemblies);
    if (!inspector->no_disassembler_reason)
        disassembler_close(&inspector->disassembler);
}

bool inspect_thread(struct inspection *inspection, const struct inspector *inspector,
                    const struct report_thread *thread)
{
    const struct process *process = &inspector->process;
    const struct walk_target *target = inspector->target;
    *inspection = (struct inspection){.no_instructions_reason = "the CPU is unknown"};
    if (!target)
        return true;
    inspect_registers(inspection, process, thread);
    if (inspector->no_disassembler_reason)
        inspection->no_instructions_reason = inspector->no_disassembler_reason;
    else
        instructions_inspect(inspection, process, target, &inspector->disassembler, &thread->stack);
    return inspect_frames(inspection, process, target, &thread->registers, &thread->stack) &&
           !process->arena->exhausted;
}
