#include "unwinder/methods/simulator.h"

#include <string.h>

enum { TRACE_BUDGET = 16384 };

static const struct cpu *cpu_of(const struct trace *trace)
{
    return trace->cursor->target->cpu;
}

void trace_begin(struct trace *trace, struct walk_cursor *cursor, uint64_t pc,
                 const struct registers *registers)
{
    /* The logs are large and are written before they are read. */
    trace->cursor = cursor;
    trace->goal = trace->barrier = trace->undoable = 0;
    trace->follow_pointers = trace->incomplete = false;
    trace->budget = TRACE_BUDGET;
    trace->instruction = (struct instruction){0};
    trace->path = (struct trace_path){.pc = pc, .known = registers->known};
    trace->window.size = trace->fork_count = 0;
    memcpy(trace->value, registers->value, sizeof trace->value);
    memset(trace->visited, 0, sizeof trace->visited);
}

static void assign(struct trace *trace, unsigned index, bool known, uint64_t value)
{
    if (index >= REGISTER_LIMIT)
        return;
    uint64_t bit = UINT64_C(1) << index;
    trace->path.known &= ~bit;
    trace->path.link_is_spent &= index != cpu_of(trace)->rules->link_register;
    if (!known)
        return;
    if (trace->fork_count > 0 && !(trace->undoable & bit)) {
        if (trace->path.undo_count == TRACE_UNDO_LIMIT)
            return;
        trace->undo_register[trace->path.undo_count] = (uint8_t)index;
        trace->undo_value[trace->path.undo_count++] = trace->value[index];
        trace->undoable |= bit;
    }
    trace->value[index] = value;
    trace->path.known |= bit;
}

static bool load(const struct trace *trace, uint64_t address, uint64_t *value)
{
    for (size_t i = trace->path.store_count; i-- > 0;) {
        if (trace->stores[i].address == address) {
            *value = trace->stores[i].value;
            return trace->stores[i].known;
        }
    }
    return !trace_is_symbol(address) && walk_read_word(trace->cursor->target, address, value);
}

/* The value that a SET or LOAD gives, or the address of a STORE. */
static bool evaluate(const struct trace *trace, const struct effect *effect, uint64_t *value)
{
    *value = (uint64_t)effect->offset;
    if (effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT) {
        unsigned index = (unsigned)effect->offset;
        if (!trace_knows(trace, index))
            return false;
        *value = trace->value[index];
        if (cpu_of(trace)->word_size == 4 && !trace_is_symbol(*value))
            *value = (uint64_t)(int32_t)*value;
        if (effect->kind == EFFECT_SUBTRACT)
            *value = -*value;
    }
    if (trace_knows(trace, effect->base))
        *value += trace->value[effect->base];
    else if (effect->base != REGISTER_NONE)
        return false;
    if (cpu_of(trace)->word_size == 4 && !trace_is_symbol(*value))
        *value = (uint32_t)*value;
    return effect->kind != EFFECT_LOAD || load(trace, *value, value);
}

/* Once the log is full, later stores are dropped: those that save registers come early. */
static void store(struct trace *trace, uint64_t address, unsigned index)
{
    bool known = trace_knows(trace, index);
    if (trace->path.store_count < TRACE_STORE_LIMIT)
        trace->stores[trace->path.store_count++] =
            (struct trace_store){address, known ? trace->value[index] : 0, known};
}

static void apply_effects(struct trace *trace)
{
    for (size_t i = 0; i < trace->instruction.effect_count; i++) {
        const struct effect *effect = &trace->instruction.effects[i];
        uint64_t value;
        bool known = evaluate(trace, effect, &value);
        if (effect->kind != EFFECT_STORE)
            assign(trace, effect->reg, known, value);
        else if (known)
            store(trace, value, effect->reg);
    }
}

static uint8_t stack_phase(const struct trace *trace)
{
    const struct cpu *cpu = cpu_of(trace);
    if (!trace_knows(trace, cpu->sp) || cpu->rules->stack_alignment == 0)
        return 0;
    return (uint8_t)(1 + trace->value[cpu->sp] % cpu->rules->stack_alignment);
}

void trace_note_call(struct trace *trace)
{
    const struct cpu *cpu = cpu_of(trace);
    trace->path.call_phase = stack_phase(trace);
    trace->path.link_is_spent = cpu->rules->link_register != REGISTER_NONE;
    trace->path.known &= cpu->rules->preserved | UINT64_C(1) << cpu->sp;
}

static bool reads_register(const struct instruction *instruction, unsigned index)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if ((effect->kind == EFFECT_STORE ? effect->reg : effect->base) == index)
            return true;
    }
    return instruction->flow == FLOW_RETURN && instruction->destination.base == index;
}

/* Whether the path has run past a call that never returns, into the next function. A function makes
 * all of its calls with the stack equally aligned, and has no use for the link that one leaves. */
static bool has_strayed(const struct trace *trace)
{
    const struct instruction *instruction = &trace->instruction;
    if (trace->path.link_is_spent &&
        reads_register(instruction, cpu_of(trace)->rules->link_register))
        return true;
    uint8_t phase = instruction->flow == FLOW_CALL ? stack_phase(trace) : 0;
    return phase != 0 && trace->path.call_phase != 0 && phase != trace->path.call_phase;
}

/* sp is part of the key so that a stray path does not shut out a true one. */
static bool visit(struct trace *trace)
{
    unsigned sp = cpu_of(trace)->sp;
    uint64_t depth = trace_knows(trace, sp) ? 1 + trace->value[sp] / 8 % 16 : 0;
    uint64_t key = trace->path.pc / 2 + depth * 1021;
    uint8_t *byte = &trace->visited[key / 8 % sizeof trace->visited];
    uint8_t bit = (uint8_t)(1U << key % 8);
    bool is_first = !(*byte & bit);
    *byte |= bit;
    return is_first;
}

static void fork_to(struct trace *trace, uint64_t destination)
{
    struct trace_path *path = &trace->path;
    uint64_t other = destination;
    if (destination > path->pc && destination <= trace->goal) {
        other = path->pc;
        path->pc = destination;
    }
    if (trace->fork_count == TRACE_FORK_LIMIT) {
        trace->incomplete = true;
        return;
    }
    trace->forks[trace->fork_count] = *path;
    trace->forks[trace->fork_count++].pc = other;
    trace->undoable = 0;
}

static bool resume_fork(struct trace *trace)
{
    if (trace->fork_count == 0)
        return false;
    const struct trace_path *fork = &trace->forks[--trace->fork_count];
    for (size_t i = trace->path.undo_count; i-- > fork->undo_count;)
        trace->value[trace->undo_register[i]] = trace->undo_value[i];
    trace->path = *fork;
    trace->undoable = 0;
    return true;
}

static bool is_direct(const struct effect *destination)
{
    return destination->kind == EFFECT_SET && destination->base == REGISTER_NONE;
}

static bool find_destination(struct trace *trace, uint64_t *address)
{
    const struct effect *destination = &trace->instruction.destination;
    bool found =
        evaluate(trace, destination, address) &&
        (is_direct(destination) ||
         (trace->follow_pointers && walk_classify(trace->cursor->target, *address) != CODE_NONE));
    bool is_conditional_return = destination->base != REGISTER_NONE &&
                                 destination->base == cpu_of(trace)->rules->link_register;
    trace->incomplete |= !found && !is_conditional_return;
    return found;
}

/* Carries out the current instruction. Returns false if the path ends with it. */
static bool execute(struct trace *trace)
{
    enum flow flow = trace->instruction.flow;
    if (flow != FLOW_NEXT && flow != FLOW_CALL && flow != FLOW_BRANCH && flow != FLOW_JUMP)
        return false;
    bool leaps = flow == FLOW_BRANCH || flow == FLOW_JUMP;
    if (leaps && !visit(trace))
        return false;

    uint64_t destination = 0;
    bool has_destination = leaps && find_destination(trace, &destination);
    apply_effects(trace);
    if (flow == FLOW_JUMP) {
        trace->path.pc = destination;
        return has_destination;
    }
    if (flow == FLOW_CALL)
        trace_note_call(trace);
    trace->path.pc += trace->instruction.size;
    if (has_destination)
        fork_to(trace, destination);
    return trace->path.pc != trace->barrier;
}

/* A tail call needs the stack as it was on entry, with the return address in its place. */
static bool is_at_switch(const struct trace *trace)
{
    const struct instruction *instruction = &trace->instruction;
    unsigned link = cpu_of(trace)->rules->link_register;
    return instruction->flow == FLOW_JUMP && instruction->destination.base != REGISTER_NONE &&
           (link == REGISTER_NONE ? stack_phase(trace) <= 1 : !trace_knows(trace, link));
}

static bool fetch(struct trace *trace)
{
    if (!code_decode(trace->cursor->target, &trace->window, trace->path.pc, &trace->instruction)) {
        trace->incomplete = true;
        return false;
    }
    if (is_at_switch(trace)) {
        /* Its table is out of reach, but one of its cases nearly always comes next. */
        trace->instruction.flow = FLOW_NEXT;
        trace->incomplete = true;
    }
    return !has_strayed(trace);
}

bool trace_next(struct trace *trace)
{
    if (--trace->budget < 0 || --trace->cursor->fuel < 0) {
        trace->incomplete = true;
        return false;
    }
    bool is_alive = execute(trace);
    while (!is_alive || !fetch(trace)) {
        is_alive = resume_fork(trace);
        if (!is_alive)
            return false;
    }
    return true;
}

bool trace_is_at_exit(const struct trace *trace)
{
    const struct instruction *instruction = &trace->instruction;
    return instruction->flow == FLOW_RETURN ||
           (instruction->flow == FLOW_JUMP && !is_direct(&instruction->destination));
}

bool trace_take_exit(struct trace *trace, struct registers *caller)
{
    const struct cpu *cpu = cpu_of(trace);
    struct instruction *exit = &trace->instruction;
    if (exit->flow == FLOW_JUMP) {
        /* The function that a tail call reaches returns just as this one would have. */
        apply_effects(trace);
        *exit = (struct instruction){0};
        instruction_set_flow(exit, FLOW_RETURN, EFFECT_SET, cpu->rules->link_register, 0);
        if (cpu->rules->link_register == REGISTER_NONE) {
            instruction_set_flow(exit, FLOW_RETURN, EFFECT_LOAD, cpu->sp, 0);
            instruction_add_effect(exit, EFFECT_SET, cpu->sp, cpu->sp, cpu->word_size);
        }
    }
    uint64_t pc;
    bool has_pc = evaluate(trace, &exit->destination, &pc);
    apply_effects(trace);
    memcpy(caller->value, trace->value, sizeof caller->value);
    caller->known = trace->path.known & (cpu->rules->preserved | UINT64_C(1) << cpu->sp);
    if (has_pc)
        registers_set(caller, cpu->pc, pc);
    return registers_has(caller, cpu->sp);
}
