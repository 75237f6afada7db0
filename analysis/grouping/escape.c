#include "analysis/grouping/escape.h"

#include "unwinder/arch/x86_64_layout.h"

#include <elf.h>

enum { RSP = 4, RBP = 5, NO_REGISTER = X86_BASE_COMPLEX, FUNCTION_SIZE_LIMIT = 1 << 18 };

/* An instruction that passes a register's value on, perhaps with an offset. */
struct copy {
    unsigned from, to;
};

static struct copy find_copy(const uint8_t *bytes, const struct x86_layout *layout)
{
    enum { ADD_TO = 0x01, ADD = 0x03, PUSH = 0x50, MOVE_TO = 0x89, MOVE = 0x8b, LEA = 0x8d };
    enum { CMOV = X86_ESCAPED + 0x40, MOVQ = X86_ESCAPED + 0x6e };
    unsigned opcode = layout->opcode, operand = layout->is_memory ? NO_REGISTER : layout->rm;
    if ((opcode & ~7U) == PUSH)
        return (struct copy){layout->opcode_register, NO_REGISTER};
    if (!layout->is_wide)
        return (struct copy){NO_REGISTER, NO_REGISTER};
    if (opcode == LEA && layout->rm == X86_BASE_COMPLEX) /* REX, the opcode, ModRM and SIB */
        return (struct copy){(bytes[3] & 7U) | (bytes[0] & 1U) << 3, layout->reg};
    if (opcode == LEA)
        return (struct copy){layout->rm, layout->reg};
    if (opcode == MOVE_TO || opcode == ADD_TO)
        return (struct copy){layout->reg, operand};
    if (opcode == MOVE || opcode == ADD || (opcode & ~0xfU) == CMOV)
        return (struct copy){operand, layout->reg};
    return (struct copy){opcode == MOVQ ? operand : NO_REGISTER, NO_REGISTER};
}

bool escape_is_frame_private(const struct flow_code *code, uint64_t address)
{
    enum { PROLOGUE_SIZE = 16 };
    const struct walk_target *target = code->target;
    struct range function;
    if (target->cpu->elf_machine != EM_X86_64 ||
        !target->accessors->find_function(target->context, address, &function) ||
        range_size(function) > FUNCTION_SIZE_LIMIT)
        return false;
    size_t size;
    const uint8_t *bytes = stored_module_code(code->module, function.start, &size);
    if (!bytes || size < range_size(function))
        return false;
    bool has_frame_pointer = false;
    struct x86_layout layout;
    for (size_t at = 0; at < range_size(function); at += layout.size) {
        if (!x86_64_split(bytes + at, size - at, &layout))
            return false;
        struct copy copy = find_copy(bytes + at, &layout);
        if (copy.from == RSP && copy.to == RBP && at < PROLOGUE_SIZE)
            has_frame_pointer = true;
        else if ((copy.from == RSP || (copy.from == RBP && has_frame_pointer)) && copy.to != RSP)
            return false;
    }
    return true;
}
