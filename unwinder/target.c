#include "unwinder/target.h"

#include "base/bytes.h"

bool walk_read_word(const struct walk_target *target, uint64_t address, uint64_t *value)
{
    const struct cpu *cpu = target->cpu;
    uint8_t bytes[8];
    if (!target->accessors->read(target->context, address, bytes, cpu->word_size))
        return false;
    *value = cpu->word_size == 8 ? bytes_load(bytes, 8, cpu->big_endian)
                                 : bytes_load(bytes, 4, cpu->big_endian);
    return true;
}

bool walk_load_register(const struct walk_target *target, uint64_t address,
                        struct registers *registers, unsigned index)
{
    uint64_t value;
    bool readable = walk_read_word(target, address, &value);
    if (readable)
        registers_set(registers, index, value);
    else
        registers_forget(registers, index);
    return readable;
}
