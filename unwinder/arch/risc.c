#include "unwinder/arch/risc.h"

#include "base/bytes.h"

void risc_add_effect(struct instruction *instruction, enum effect_kind kind, unsigned reg,
                     unsigned base, int64_t offset)
{
    if (reg != REGISTER_NONE)
        instruction_add_effect(instruction, kind, reg, base, offset);
}

void risc_clobber(struct instruction *instruction, unsigned reg)
{
    risc_add_effect(instruction, EFFECT_SET, reg, REGISTER_UNKNOWN, 0);
}

void risc_flow_relative(struct instruction *instruction, enum flow flow, uint64_t address,
                        int64_t distance)
{
    instruction_set_flow(instruction, flow, EFFECT_SET, REGISTER_NONE,
                         (int64_t)(address + (uint64_t)distance));
}

bool risc_code_is(const struct walk_target *target, uint64_t address, uint32_t first,
                  uint32_t second)
{
    uint8_t code[8];
    return target->accessors->read(target->context, address, code, sizeof code) &&
           bytes_load(code, 4, target->cpu->big_endian) == first &&
           bytes_load(code + 4, 4, target->cpu->big_endian) == second;
}

enum step_result risc_restore_signal_registers(const struct walk_target *target, uint64_t address,
                                               struct walk_frame *caller)
{
    const struct cpu *cpu = target->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        uint64_t slot = address + (uint64_t)cpu->registers[i].core_slot * cpu->word_size;
        if (!walk_load_register(target, slot, &caller->registers, i))
            return STEP_NONE;
    }
    return STEP_CALLER;
}

enum step_result risc_step_signal(const struct walk_target *target, const struct walk_frame *callee,
                                  uint32_t first, uint32_t second, unsigned offset,
                                  struct walk_frame *caller)
{
    const uint64_t *value = callee->registers.value;
    if (!risc_code_is(target, value[target->cpu->pc], first, second))
        return STEP_NONE;
    return risc_restore_signal_registers(target, value[target->cpu->sp] + offset, caller);
}

bool risc_load_frame_record(const struct walk_target *target, const struct walk_frame *callee,
                            uint64_t record, struct walk_frame *caller)
{
    const struct cpu *cpu = target->cpu;
    unsigned frame_pointer = cpu->rules->frame_pointer;
    return registers_has(&callee->registers, frame_pointer) && record % 8 == 0 &&
           record >= callee->registers.value[cpu->sp] &&
           walk_load_register(target, record, &caller->registers, frame_pointer) &&
           walk_load_register(target, record + 8, &caller->registers, cpu->pc);
}
