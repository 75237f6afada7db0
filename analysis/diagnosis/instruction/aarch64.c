/* Operands are read from ARM's syntax: "w1, [x0, #0x18]" or "x1, [x0, w2, sxtw #3]". */
#include "analysis/diagnosis/instruction/instruction.h"

#include <stdlib.h>
#include <string.h>

enum { ZERO_REGISTER = 31 };
#define WITHOUT_TAG(address) ((address) & (UINT64_MAX >> 8)) /* the CPU ignores the top byte */

static bool read_register(const struct diagnosis_context *context, const char *name,
                          uint64_t *value)
{
    bool is_sp = strncmp(name, "sp", 2) == 0;
    char *end;
    unsigned long number = strtoul(name + 1, &end, 10);
    if (!is_sp &&
        ((name[0] != 'x' && name[0] != 'w') || end == name + 1 || number >= ZERO_REGISTER))
        return false;
    unsigned index = is_sp ? context->report->cpu->sp : (unsigned)number;
    *value = context->registers->value[index] & (name[0] == 'w' ? UINT32_MAX : UINT64_MAX);
    return registers_has(context->registers, index);
}

/* `text` is what the brackets hold after the base register. */
static bool read_offset(const struct diagnosis_context *context, const char *text, uint64_t *offset)
{
    const char *number = strchr(text, '#');
    uint64_t immediate = number ? strtoull(number + 1, NULL, 0) : 0;
    if (number == text) {
        *offset = immediate;
        return !strchr(text, ','); /* SVE multiplies it by a length that the report lacks */
    }
    if (!read_register(context, text, offset))
        return false;
    if (strstr(text, "sxtw"))
        *offset = (uint64_t)(int32_t)*offset;
    *offset <<= immediate % 64;
    return true;
}

/* At most this much: narrow loads such as ldrb count with their register's size. */
static unsigned access_size(const cs_insn *code)
{
    enum { VECTOR_LIST_LIMIT = 64 };
    static const char letters[] = "bhwsxdq";
    static const uint8_t sizes[] = {1, 2, 4, 4, 8, 8, 16};
    const char *letter = strchr(letters, code->op_str[0]);
    if (!letter || !*letter)
        return VECTOR_LIST_LIMIT;
    return sizes[letter - letters] * (strchr(code->mnemonic, 'p') ? 2U : 1U);
}

void aarch64_read_operands(const struct diagnosis_context *context, const cs_insn *code,
                           struct instruction *instruction)
{
    char inside[sizeof code->op_str] = "";
    const char *bracket = strrchr(code->op_str, '[');
    if (!bracket)
        return;
    memcpy(inside, bracket + 1, strcspn(bracket + 1, "]"));
    const char *comma = strstr(inside, ", ");
    uint64_t base, offset = 0;
    if (!read_register(context, inside, &base) ||
        (comma && !read_offset(context, comma + 2, &offset)))
        return;
    bool loads = strncmp(code->mnemonic, "ld", 2) == 0,
         stores = strncmp(code->mnemonic, "st", 2) == 0;
    instruction->memory[instruction->memory_count++] =
        (struct memory_operand){WITHOUT_TAG(base + offset), access_size(code),
                                loads    ? ACCESS_READ
                                : stores ? ACCESS_WRITE
                                         : ACCESS_UNKNOWN,
                                base == 0};
}
