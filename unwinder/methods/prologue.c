#include "unwinder/methods/prologue.h"

#include "unwinder/methods/simulator.h"

/* The simulation starts with a symbolic value in sp and in each callee-saved register. */
#define CALLER_SP (SIMULATOR_SYMBOL_BASE + (UINT64_C(1) << 40))
#define FRAME_SIZE_LIMIT (UINT64_C(1) << 32)

static uint64_t entry_value(unsigned index)
{
    return SIMULATOR_SYMBOL_BASE + ((uint64_t)(index + 2) << 44);
}

static void begin_at_entry(struct simulator *simulator, const struct step *step, uint64_t start)
{
    const struct cpu *cpu = step->target->cpu;
    struct registers registers = {0};
    for (unsigned i = 0; i < cpu->register_count; i++)
        if ((cpu->rules->preserved >> i & 1) || i == cpu->rules->link_register)
            registers_set(&registers, i, entry_value(i));
    bool is_pushed = cpu->rules->link_register == REGISTER_NONE;
    registers_set(&registers, cpu->sp, CALLER_SP - (is_pushed ? cpu->word_size : 0));
    simulator_begin(simulator, step->cursor, start, &registers);
    simulator->goal = step_lookup_address(step);
    simulator->follow_pointers = true;
}

static bool has_arrived(const struct simulator *simulator, const struct step *step)
{
    uint64_t pc = step_pc(step, step->callee);
    if (step->callee->flags & FRAME_EXACT_PC)
        return simulator->path.pc == pc;
    return simulator->instruction.flow == FLOW_CALL &&
           simulator->path.pc + simulator->instruction.size == pc;
}

static bool is_in_frame(uint64_t address)
{
    return address - (CALLER_SP - FRAME_SIZE_LIMIT) < 2 * FRAME_SIZE_LIMIT;
}

/* Gives `into` the value that register `index` had on entry. `shift` turns the simulated stack
 * addresses into real ones. */
static void restore(const struct simulator *simulator, const struct step *step, uint64_t shift,
                    unsigned index, unsigned into, struct registers *caller)
{
    for (size_t i = 0; i < simulator->path.store_count; i++) {
        const struct simulator_store *store = &simulator->stores[i];
        if (store->known && store->value == entry_value(index) && is_in_frame(store->address)) {
            walk_load_register(step->target, store->address + shift, caller, into);
            return;
        }
    }
    registers_forget(caller, into);
    if (simulator_knows(simulator, index) && simulator->value[index] == entry_value(index) &&
        registers_has(&step->callee->registers, index))
        registers_set(caller, into, step->callee->registers.value[index]);
}

/* Whether both the simulation and the callee know where the register points in the frame. */
static bool can_anchor(const struct simulator *simulator, const struct step *step, unsigned index)
{
    return simulator_knows(simulator, index) && is_in_frame(simulator->value[index]) &&
           registers_has(&step->callee->registers, index);
}

static bool undo_frame(const struct simulator *simulator, const struct step *step, unsigned anchor,
                       struct walk_frame *caller)
{
    if (!can_anchor(simulator, step, anchor))
        return false;
    const struct cpu *cpu = step->target->cpu;
    uint64_t shift = step->callee->registers.value[anchor] - simulator->value[anchor];
    uint64_t sp = CALLER_SP + shift;

    step_inherit(step, caller);
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (cpu->rules->preserved >> i & 1)
            restore(simulator, step, shift, i, i, &caller->registers);
    if (cpu->rules->link_register == REGISTER_NONE)
        walk_load_register(step->target, sp - cpu->word_size, &caller->registers, cpu->pc);
    else
        restore(simulator, step, shift, cpu->rules->link_register, cpu->pc, &caller->registers);
    registers_set(&caller->registers, cpu->sp, sp);
    return true;
}

/* Whether a frame record was made, as opposed to the frame pointer being put to other use. */
static bool has_frame_record(const struct simulator *simulator, const struct step *step)
{
    unsigned frame_pointer = step->target->cpu->rules->frame_pointer;
    if (!simulator_knows(simulator, frame_pointer))
        return false;
    for (size_t i = 0; i < simulator->path.store_count; i++)
        if (simulator->stores[i].value == entry_value(frame_pointer))
            return simulator->stores[i].address == simulator->value[frame_pointer];
    return false;
}

/* The frame pointer is the safer anchor where there is one: another path may have run alloca(). */
static bool find_plausible(const struct simulator *simulator, const struct step *step,
                           struct walk_frame *caller)
{
    const struct cpu *cpu = step->target->cpu;
    if ((has_frame_record(simulator, step) || !simulator_knows(simulator, cpu->sp)) &&
        undo_frame(simulator, step, cpu->rules->frame_pointer, caller) &&
        step_is_plausible(step, caller))
        return true;
    if (undo_frame(simulator, step, cpu->sp, caller) && step_is_plausible(step, caller))
        return true;
    /* Where there are two frame pointers there are no records to show which one is in use. */
    const uint8_t anchors[] = {cpu->rules->frame_pointer, cpu->rules->second_frame_pointer};
    for (size_t i = 0; cpu->rules->second_frame_pointer && i < sizeof anchors; i++)
        if (undo_frame(simulator, step, anchors[i], caller) && step_is_plausible(step, caller))
            return true;
    return false;
}

bool prologue_undo(const struct step *step, uint64_t start, struct walk_frame *caller)
{
    struct simulator simulator;
    begin_at_entry(&simulator, step, start);
    while (simulator_next(&simulator))
        if (has_arrived(&simulator, step))
            return undo_frame(&simulator, step, step->target->cpu->sp, caller);
    return false;
}

static bool can_read(const struct step *step, uint64_t address)
{
    uint8_t byte;
    return step->target->accessors->read(step->target->context, address, &byte, 1);
}

enum verdict prologue_find_caller(const struct step *step, uint64_t start,
                                  struct walk_frame *caller)
{
    struct simulator simulator;
    begin_at_entry(&simulator, step, start);
    bool may_leave_module = false;
    while (simulator_next(&simulator)) {
        may_leave_module |=
            simulator_is_at_exit(&simulator) && simulator.instruction.flow == FLOW_JUMP;
        if (!has_arrived(&simulator, step))
            continue;
        if (find_plausible(&simulator, step, caller))
            return VERDICT_VALID;
        simulator.incomplete = true;
    }
    if (!may_leave_module && can_read(step, start) && !can_read(step, simulator.goal))
        return VERDICT_INVALID;
    return simulator.incomplete ? VERDICT_LIKELY : VERDICT_INVALID;
}

enum verdict prologue_check_caller(const struct step *step, struct walk_frame *caller)
{
    struct call_site site = code_call_before(step->target, step_pc(step, caller));
    struct walk_frame found;
    if (site.destination == 0)
        return site.indirect || site.unreadable || step_through_signal(step->target, caller, &found)
                   ? VERDICT_LIKELY
                   : VERDICT_INVALID;

    enum verdict verdict = prologue_find_caller(step, site.destination, &found);
    if (verdict != VERDICT_VALID)
        return site.indirect ? VERDICT_LIKELY : verdict;
    if (step_pc(step, &found) != step_pc(step, caller))
        return VERDICT_INVALID;
    caller->registers = found.registers;
    return VERDICT_VALID;
}

bool prologue_check_quickly(const struct step *step, const struct walk_frame *caller)
{
    enum { STUB_BUDGET = 8 };
    struct call_site site = code_call_before(step->target, step_pc(step, caller));
    struct range function;
    if (site.indirect || site.destination == 0 || !step_find_function(step, &function) ||
        range_contains(function, site.destination))
        return true;

    struct simulator simulator;
    begin_at_entry(&simulator, step, site.destination);
    simulator.budget = STUB_BUDGET;
    while (simulator_next(&simulator))
        if (range_contains(function, simulator.path.pc) || simulator_is_at_exit(&simulator))
            return simulator.instruction.flow != FLOW_RETURN;
    return false;
}
