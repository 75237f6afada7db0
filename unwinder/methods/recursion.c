#include "unwinder/methods/recursion.h"

#include "base/macros.h"

enum { DEEP_STACK = 256, SEARCHED_WORDS = 64 };

static struct repeated_step *entry_for(struct walk_cursor *cursor, uint64_t pc)
{
    return &cursor->repeated[(pc * UINT64_C(0x9e3779b97f4a7c15) >> 40) % COUNT(cursor->repeated)];
}

static bool holds_return_address(const struct walk_target *target, uint64_t slot, uint64_t pc)
{
    const struct cpu_rules *rules = target->cpu->rules;
    uint64_t word;
    return walk_read_word(target, slot, &word) &&
           (rules->strip_address ? rules->strip_address(word) : word) == pc;
}

/* Compilers save it near one end of the frame or the other. Returns 0 if it is at neither. */
static uint64_t find_return_slot(const struct step *step)
{
    const struct cpu *cpu = step->target->cpu;
    uint64_t low = step_sp(step, step->callee), pc = step_pc(step, &step->caller);
    uint64_t high = step_sp(step, &step->caller) - cpu->word_size;
    if (cpu->rules->link_slot != 0)
        return step_sp(step, &step->caller) + cpu->rules->link_slot;
    for (int i = 0; i < SEARCHED_WORDS && low <= high;
         i++, low += cpu->word_size, high -= cpu->word_size) {
        if (holds_return_address(step->target, high, pc))
            return high;
        if (holds_return_address(step->target, low, pc))
            return low;
    }
    return 0;
}

void recursion_add(const struct step *step)
{
    const struct registers *callee = &step->callee->registers, *caller = &step->caller.registers;
    if (step->cursor->depth < DEEP_STACK || step->callee->flags || step->caller.flags ||
        step->caller.trust == TRUST_TROLL_LIKELY || step->caller.trust == TRUST_RETURN_STACK ||
        step->target->cpu->rules->step_register_stack)
        return;
    uint64_t sp = step_sp(step, step->callee), size = step_sp(step, &step->caller) - sp;
    uint64_t slot = find_return_slot(step);
    if (slot == 0 || size > INT32_MAX)
        return;
    struct repeated_step *entry = entry_for(step->cursor, step_pc(step, step->callee));
    *entry =
        (struct repeated_step){step_pc(step, step->callee), step_pc(step, &step->caller),
                               (uint32_t)size, (uint32_t)(slot - sp), .trust = step->caller.trust};
    for (uint64_t left = callee->known & caller->known; left != 0; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctzll(left);
        uint64_t change = caller->value[index] - callee->value[index];
        entry->kept |= (uint64_t)(change == 0) << index;
        entry->moved |= (uint64_t)(change == size) << index;
    }
}

bool recursion_step(struct walk_cursor *cursor)
{
    const struct cpu *cpu = cursor->target->cpu;
    struct registers *registers = &cursor->frame.registers;
    const struct repeated_step *entry = entry_for(cursor, registers->value[cpu->pc]);
    if (cursor->depth < DEEP_STACK || cursor->frame.flags ||
        entry->callee_pc != registers->value[cpu->pc] || entry->frame_size == 0 ||
        !holds_return_address(cursor->target, registers->value[cpu->sp] + entry->return_offset,
                              entry->caller_pc))
        return false;
    registers->known &= entry->kept | entry->moved;
    for (uint64_t left = entry->moved; left != 0; left &= left - 1)
        registers->value[__builtin_ctzll(left)] += entry->frame_size;
    registers_set(registers, cpu->pc, entry->caller_pc);
    cursor->frame.trust = entry->trust;
    return true;
}
