#include "analysis/grouping/arguments.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/methods/code.h"

#include <elf.h>

enum { PATH_LENGTH_LIMIT = 64, STACK_READ_LIMIT = 8192 };

/* The part of the stack that the callees used. */
struct callee_stack {
    const struct cpu *cpu;
    const struct report *report;
    uint8_t bytes[STACK_READ_LIMIT];
    size_t size;
};

struct match {
    unsigned count;       /* of addresses that the path loads and the stack holds */
    unsigned missing;     /* of constants' addresses that it loads, but the stack lacks */
    uint64_t instruction; /* that loads the first */
};

static bool stack_holds(const struct callee_stack *stack, uint64_t value)
{
    size_t word = stack->cpu->word_size;
    for (size_t at = 0; at + word <= stack->size; at += word) {
        if (bytes_load(stack->bytes + at, word, stack->cpu->big_endian) == value)
            return true;
    }
    return false;
}

/* A RISC CPU builds an address in two instructions. Returns the constant, or 0. */
static uint64_t apply_effect(struct registers *constants, const struct effect *effect)
{
    bool is_constant = effect->kind == EFFECT_SET &&
                       (effect->base == REGISTER_NONE || registers_has(constants, effect->base));
    if (effect->kind == EFFECT_STORE || effect->reg >= REGISTER_LIMIT)
        return 0;
    if (!is_constant) {
        registers_forget(constants, effect->reg);
        return 0;
    }
    uint64_t base = effect->base == REGISTER_NONE ? 0 : constants->value[effect->base];
    registers_set(constants, effect->reg, base + (uint64_t)effect->offset);
    return constants->value[effect->reg];
}

static void count_value(struct match *match, const struct flow_code *code,
                        const struct callee_stack *stack, uint64_t value, uint64_t instruction)
{
    if (!range_contains(code->module->module->range, value))
        return;
    const struct report_mapping *mapping = report_find_mapping(stack->report, value);
    if (!stack_holds(stack, value))
        match->missing += mapping && !(mapping->permissions & MAPPING_WRITE);
    else if (match->count++ == 0)
        match->instruction = instruction;
}

static bool fits_better(struct match one, struct match other)
{
    return one.count != other.count ? one.count > other.count : one.missing < other.missing;
}

/* The x86 decoder gives no effect for loading an address. Such an instruction ends in the address,
 * or in its distance from the next instruction. */
static void count_x86_operand(struct match *match, const struct flow_code *code,
                              const struct callee_stack *stack, uint64_t address, size_t size)
{
    uint8_t bytes[sizeof(uint32_t)];
    if (size <= sizeof bytes ||
        !code->target->accessors->read(code->target->context, address + size - sizeof bytes, bytes,
                                       sizeof bytes))
        return;
    uint64_t operand = (uint64_t)(int32_t)bytes_load(bytes, sizeof bytes, false);
    count_value(match, code, stack, operand, address);
    count_value(match, code, stack, address + size + operand, address);
}

static struct match match_path(const struct flow_code *code, const struct callee_stack *stack,
                               uint64_t address, uint64_t end)
{
    struct match match = {0};
    struct registers constants = {0};
    struct code_window window = {0};
    struct instruction next;
    for (unsigned i = 0; i < PATH_LENGTH_LIMIT && address != end &&
                         code_decode(code->target, &window, address, &next);
         i++) {
        for (size_t e = 0; e < next.effect_count; e++)
            count_value(&match, code, stack, apply_effect(&constants, &next.effects[e]), address);
        if (stack->cpu->elf_machine == EM_X86_64 && next.flow == FLOW_NEXT)
            count_x86_operand(&match, code, stack, address, next.size);
        if (next.flow != FLOW_NEXT && next.flow != FLOW_CALL && next.flow != FLOW_JUMP)
            break;
        address = next.flow == FLOW_JUMP ? (uint64_t)next.destination.offset : address + next.size;
    }
    return match;
}

uint64_t arguments_narrow_decisions(const struct flow_code *code, const struct report *report,
                                    const struct frame *frame, struct flow_summary *flow)
{
    uint64_t sp = report->crashed_thread->stack.frames[0].sp;
    if (flow->decision_count < 2 || frame->sp <= sp)
        return 0;
    struct callee_stack stack = {report->cpu, report};
    size_t size = (size_t)MIN(frame->sp - sp, STACK_READ_LIMIT);
    stack.size = report_read_some(report, frame->sp - size, stack.bytes, size);

    struct match best = {0};
    size_t kept = 0, count = flow->decision_count;
    for (size_t i = 0; i < count; i++) {
        struct match match = match_path(code, &stack, flow->decisions[i].fatal_way, frame->pc);
        if (i == 0 || fits_better(match, best)) {
            best = match;
            kept = 0;
        }
        if (!fits_better(best, match))
            flow->decisions[kept++] = flow->decisions[i];
    }
    flow->decision_count = kept;
    return kept < count ? best.instruction : 0;
}
