#include "unwinder/methods/simulator.h"

#include "base/macros.h"

#include <string.h>

enum { SIMULATOR_BUDGET = 16384 };

static const struct cpu *cpu_of(const struct simulator *simulator)
{
    return simulator->cursor->target->cpu;
}

void simulator_begin(struct simulator *simulator, struct walk_cursor *cursor, uint64_t pc,
                     const struct registers *registers)
{
    /* The logs are large and are written before they are read. */
    simulator->cursor = cursor;
    simulator->goal = simulator->barrier = simulator->undoable = 0;
    simulator->follow_pointers = simulator->incomplete = false;
    simulator->budget = SIMULATOR_BUDGET;
    simulator->instruction = (struct instruction){0};
    simulator->path = (struct simulator_path){.pc = pc, .known = registers->known};
    simulator->window.size = simulator->fork_count = 0;
    memcpy(simulator->value, registers->value, sizeof simulator->value);
    memset(simulator->visited, 0, sizeof simulator->visited);
}

static void assign(struct simulator *simulator, unsigned index, bool known, uint64_t value)
{
    if (index >= REGISTER_LIMIT)
        return;
    uint64_t bit = UINT64_C(1) << index;
    simulator->path.known &= ~bit;
    simulator->path.link_is_clobbered &= index != cpu_of(simulator)->rules->link_register;
    if (!known)
        return;
    if (simulator->fork_count > 0 && !(simulator->undoable & bit)) {
        if (simulator->path.undo_count == SIMULATOR_UNDO_LIMIT)
            return;
        simulator->undo_register[simulator->path.undo_count] = (uint8_t)index;
        simulator->undo_value[simulator->path.undo_count++] = simulator->value[index];
        simulator->undoable |= bit;
    }
    simulator->value[index] = value;
    simulator->path.known |= bit;
}

static bool load(const struct simulator *simulator, uint64_t address, uint64_t *value)
{
    for (size_t i = simulator->path.store_count; i-- > 0;) {
        if (simulator->stores[i].address == address) {
            *value = simulator->stores[i].value;
            return simulator->stores[i].known;
        }
    }
    return !simulator_is_symbol(address) &&
           walk_read_word(simulator->cursor->target, address, value);
}

/* The value that a SET or LOAD gives, or the address of a STORE or a list. */
static bool evaluate(const struct simulator *simulator, const struct effect *effect,
                     uint64_t *value)
{
    *value = (uint64_t)effect->offset;
    if (effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT) {
        unsigned index = (unsigned)effect->offset;
        if (!simulator_knows(simulator, index))
            return false;
        *value = simulator->value[index];
        if (cpu_of(simulator)->word_size == 4 && !simulator_is_symbol(*value))
            *value = (uint64_t)(int32_t)*value;
        if (effect->kind == EFFECT_SUBTRACT)
            *value = -*value;
    }
    if (simulator_knows(simulator, effect->base))
        *value += simulator->value[effect->base];
    else if (effect->base != REGISTER_NONE)
        return false;
    if (cpu_of(simulator)->word_size == 4 && !simulator_is_symbol(*value))
        *value = (uint32_t)*value;
    return effect->kind != EFFECT_LOAD || load(simulator, *value, value);
}

/* Once the log is full, later stores are dropped: those that save registers come early. */
static void store(struct simulator *simulator, uint64_t address, unsigned index)
{
    bool known = simulator_knows(simulator, index);
    if (simulator->path.store_count < SIMULATOR_STORE_LIMIT)
        simulator->stores[simulator->path.store_count++] =
            (struct simulator_store){address, known ? simulator->value[index] : 0, known};
}

static void transfer_list(struct simulator *simulator, const struct effect *effect, bool known,
                          uint64_t address)
{
    for (unsigned left = effect->list; left != 0; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctz(left);
        uint64_t value = 0;
        if (effect->kind == EFFECT_LOAD_LIST) {
            bool is_loaded = known && load(simulator, address, &value);
            assign(simulator, index, is_loaded, value);
        } else if (known) {
            store(simulator, address, index);
        }
        address += cpu_of(simulator)->word_size;
    }
}

static void apply_effects(struct simulator *simulator)
{
    for (size_t i = 0; i < simulator->instruction.effect_count; i++) {
        const struct effect *effect = &simulator->instruction.effects[i];
        uint64_t value;
        bool known = evaluate(simulator, effect, &value);
        if (effect->kind >= EFFECT_LOAD_LIST)
            transfer_list(simulator, effect, known, value);
        else if (effect->kind != EFFECT_STORE)
            assign(simulator, effect->reg, known, value);
        else if (known)
            store(simulator, value, effect->reg);
    }
}

static uint8_t stack_phase(const struct simulator *simulator)
{
    const struct cpu *cpu = cpu_of(simulator);
    if (!simulator_knows(simulator, cpu->sp) || cpu->rules->stack_alignment == 0)
        return 0;
    return (uint8_t)(1 + simulator->value[cpu->sp] % cpu->rules->stack_alignment);
}

void simulator_note_call(struct simulator *simulator)
{
    const struct cpu *cpu = cpu_of(simulator);
    simulator->path.follows_call = true;
    simulator->path.call_phase = stack_phase(simulator);
    simulator->path.link_is_clobbered = cpu->rules->link_register != REGISTER_NONE;
    simulator->path.known &= cpu->rules->preserved | UINT64_C(1) << cpu->sp;
}

static bool reads_register(const struct instruction *instruction, unsigned index)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if ((effect->kind == EFFECT_STORE ? effect->reg : effect->base) == index ||
            (effect->kind == EFFECT_STORE_LIST && (uint64_t)effect->list >> index & 1))
            return true;
    }
    return instruction->flow == FLOW_RETURN && instruction->destination.base == index;
}

/* Whether the path has run past a call that never returns, into the next function. A function makes
 * all its calls with the same stack alignment, and never reads the link register that one has set.
 */
static bool has_left_function(const struct simulator *simulator)
{
    const struct instruction *instruction = &simulator->instruction;
    if (simulator->path.link_is_clobbered &&
        reads_register(instruction, cpu_of(simulator)->rules->link_register))
        return true;
    uint8_t phase = instruction->flow == FLOW_CALL ? stack_phase(simulator) : 0;
    return phase != 0 && simulator->path.call_phase != 0 && phase != simulator->path.call_phase;
}

/* sp is part of the key so that an impossible path does not hide a real one. */
static bool visit(struct simulator *simulator)
{
    unsigned sp = cpu_of(simulator)->sp;
    uint64_t depth = simulator_knows(simulator, sp) ? 1 + simulator->value[sp] / 8 % 16 : 0;
    uint64_t key = simulator->path.pc / 2 + depth * 1021;
    uint8_t *byte = &simulator->visited[key / 8 % sizeof simulator->visited];
    uint8_t bit = (uint8_t)(1U << key % 8);
    bool is_first = !(*byte & bit);
    *byte |= bit;
    return is_first;
}

/* Leaves a path for later, which goes on at `pc`. */
static void postpone(struct simulator *simulator, uint64_t pc)
{
    if (simulator->fork_count == SIMULATOR_FORK_LIMIT) {
        simulator->incomplete = true;
        return;
    }
    simulator->forks[simulator->fork_count] = simulator->path;
    simulator->forks[simulator->fork_count++].pc = pc;
    simulator->undoable = 0;
}

static void fork_to(struct simulator *simulator, uint64_t destination)
{
    uint64_t next = simulator->path.pc;
    bool is_preferred = destination > next && destination <= simulator->goal;
    postpone(simulator, is_preferred ? next : destination);
    if (is_preferred)
        simulator->path.pc = destination;
}

/* The path comes back to the switch once for each case. */
static bool take_case(struct simulator *simulator)
{
    const struct walk_target *target = simulator->cursor->target;
    const struct instruction *instruction = &simulator->instruction;
    struct simulator_path *path = &simulator->path;
    uint64_t destination = 0;
    if (path->cases_left > 0) {
        target->cpu->rules->read_case(target, instruction, --path->cases_left, &destination);
    } else if (visit(simulator)) {
        path->cases_left =
            (uint16_t)code_count_cases(target, instruction, simulator->goal, &destination);
        simulator->cursor->budget -= path->cases_left;
        simulator->incomplete |= path->cases_left == 0;
    }
    if (path->cases_left > 0)
        postpone(simulator, path->pc);
    path->pc = destination;
    path->cases_left = path->conditional_left = 0;
    return destination != 0;
}

static bool resume_fork(struct simulator *simulator)
{
    if (simulator->fork_count == 0)
        return false;
    const struct simulator_path *fork = &simulator->forks[--simulator->fork_count];
    for (size_t i = simulator->path.undo_count; i-- > fork->undo_count;)
        simulator->value[simulator->undo_register[i]] = simulator->undo_value[i];
    simulator->path = *fork;
    simulator->undoable = 0;
    return true;
}

static bool is_direct(const struct effect *destination)
{
    return destination->kind == EFFECT_SET && destination->base == REGISTER_NONE;
}

static bool find_destination(struct simulator *simulator, uint64_t *address)
{
    const struct effect *destination = &simulator->instruction.destination;
    bool found = evaluate(simulator, destination, address) &&
                 (is_direct(destination) ||
                  (simulator->follow_pointers &&
                   walk_classify(simulator->cursor->target, *address) != CODE_NONE));
    bool is_conditional_return = destination->base != REGISTER_NONE &&
                                 destination->base == cpu_of(simulator)->rules->link_register;
    simulator->incomplete |= !found && !is_conditional_return;
    return found;
}

/* Executes the current instruction. Returns false if the path ends with it. */
static bool execute(struct simulator *simulator)
{
    enum flow flow = simulator->instruction.flow;
    if (flow == FLOW_SWITCH)
        return take_case(simulator);
    if (flow != FLOW_NEXT && flow != FLOW_CALL && flow != FLOW_BRANCH && flow != FLOW_JUMP)
        return false;
    bool is_jump = flow == FLOW_BRANCH || flow == FLOW_JUMP;
    if (is_jump && !visit(simulator))
        return false;

    uint64_t destination = 0;
    bool has_destination = is_jump && find_destination(simulator, &destination);
    apply_effects(simulator);
    if (flow == FLOW_JUMP) {
        simulator->path.pc = destination;
        simulator->path.conditional_left = 0;
        return has_destination;
    }
    if (flow == FLOW_CALL)
        simulator_note_call(simulator);
    simulator->path.pc += simulator->instruction.size;
    simulator->path.conditional_left -=
        MIN(simulator->path.conditional_left, simulator->instruction.size);
    if (has_destination)
        fork_to(simulator, destination);
    return simulator->path.pc != simulator->barrier;
}

/* A tail call needs the stack as it was on entry, with the return address in its place. */
static bool is_at_switch(const struct simulator *simulator)
{
    const struct instruction *instruction = &simulator->instruction;
    unsigned link = cpu_of(simulator)->rules->link_register;
    return instruction->flow == FLOW_JUMP && instruction->destination.base != REGISTER_NONE &&
           (link == REGISTER_NONE ? stack_phase(simulator) <= 1
                                  : !simulator_knows(simulator, link));
}

/* One path runs all of a conditional block, and another none of it. */
static void enter_conditional_block(struct simulator *simulator)
{
    struct instruction *instruction = &simulator->instruction;
    if (simulator->path.conditional_left == 0) {
        postpone(simulator, simulator->path.pc + instruction->conditional_size);
        simulator->path.conditional_left = instruction->conditional_size;
    } else if (instruction->flow == FLOW_BRANCH) {
        instruction->flow = FLOW_JUMP;
    }
}

static bool has_run_into_data(struct simulator *simulator)
{
    const struct cpu_rules *rules = cpu_of(simulator)->rules;
    bool follows_call = simulator->path.follows_call;
    simulator->path.follows_call = false;
    return follows_call && rules->is_literal_pool &&
           rules->is_literal_pool(simulator->cursor->target, simulator->path.pc);
}

static bool fetch(struct simulator *simulator)
{
    if (has_run_into_data(simulator))
        return false;
    if (!code_decode(simulator->cursor->target, &simulator->window, simulator->path.pc,
                     &simulator->instruction)) {
        simulator->incomplete = true;
        return false;
    }
    if (simulator->instruction.conditional_size > 0 || simulator->path.conditional_left > 0)
        enter_conditional_block(simulator);
    if (is_at_switch(simulator)) {
        /* The jump table cannot be followed, but one of its cases nearly always comes next. */
        simulator->instruction.flow = FLOW_NEXT;
        simulator->incomplete = true;
    }
    return !has_left_function(simulator);
}

bool simulator_next(struct simulator *simulator)
{
    if (--simulator->budget < 0 || --simulator->cursor->budget < 0) {
        simulator->incomplete = true;
        return false;
    }
    bool is_alive = execute(simulator);
    while (!is_alive || !fetch(simulator)) {
        is_alive = resume_fork(simulator);
        if (!is_alive)
            return false;
    }
    return true;
}

bool simulator_is_at_exit(const struct simulator *simulator)
{
    const struct instruction *instruction = &simulator->instruction;
    return instruction->flow == FLOW_RETURN ||
           (instruction->flow == FLOW_JUMP && !is_direct(&instruction->destination));
}

void simulator_doubt_tail_call(struct simulator *simulator)
{
    uint64_t next = simulator->path.pc + simulator->instruction.size;
    if (next != simulator->barrier && visit(simulator))
        postpone(simulator, next);
}

bool simulator_take_exit(struct simulator *simulator, struct registers *caller)
{
    const struct cpu *cpu = cpu_of(simulator);
    struct instruction *exit = &simulator->instruction;
    if (exit->flow == FLOW_JUMP) {
        /* The function that a tail call reaches returns just as this one would have. */
        apply_effects(simulator);
        *exit = (struct instruction){0};
        instruction_set_flow(exit, FLOW_RETURN, EFFECT_SET, cpu->rules->link_register, 0);
        if (cpu->rules->link_register == REGISTER_NONE) {
            instruction_set_flow(exit, FLOW_RETURN, EFFECT_LOAD, cpu->sp, 0);
            instruction_add_effect(exit, EFFECT_SET, cpu->sp, cpu->sp, cpu->word_size);
        }
    }
    uint64_t pc;
    bool has_pc = evaluate(simulator, &exit->destination, &pc);
    apply_effects(simulator);
    memcpy(caller->value, simulator->value, sizeof caller->value);
    caller->known = simulator->path.known & (cpu->rules->preserved | UINT64_C(1) << cpu->sp);
    if (has_pc)
        registers_set(caller, cpu->pc, pc);
    return registers_has(caller, cpu->sp);
}
