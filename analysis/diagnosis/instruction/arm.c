/* The operands of AArch64 and of 32-bit ARM, read from their common syntax: "w1, [x0, #0x18]",
 * "x1, [x0, w2, sxtw #3]" or "r1, [r0, -r2, lsl #2]". */
#include "analysis/diagnosis/instruction/instruction.h"

#include "base/macros.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LIST_SIZE_LIMIT = 64 };

/* Copies the name at the start of the text, as our rules spell it. */
static void spell_register(const char *text, char name[8])
{
    static const char *const aliases[][2] = {
        {"sb", "r9"}, {"sl", "r10"}, {"fp", "r11"}, {"ip", "r12"}};
    text_print(name, 8, "%.*s", (int)strcspn(text, ",:! "), text);
    if (name[0] == 'w')
        name[0] = 'x';
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            text_print(name, 8, "%s", aliases[i][1]);
}

static bool read_register(const struct diagnosis_context *context, const char *text,
                          uint64_t *value)
{
    const struct cpu *cpu = context->report->cpu;
    char name[8];
    spell_register(text, name);
    unsigned index = 0;
    while (index < cpu->register_count && strcmp(cpu->registers[index].name, name) != 0)
        index++;
    if (index == cpu->pc || !registers_has(context->registers, index))
        return false;
    *value = context->registers->value[index] & (text[0] == 'w' ? UINT32_MAX : UINT64_MAX);
    return true;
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
    bool subtracts = text[0] == '-';
    if (strstr(text, "sr #") || strstr(text, "ror") ||
        !read_register(context, text + subtracts, offset))
        return false;
    if (strstr(text, "sxtw"))
        *offset = (uint64_t)(int32_t)*offset;
    *offset <<= immediate % 64;
    *offset = subtracts ? -*offset : *offset;
    return true;
}

/* At most this much: narrow loads such as ldrb count with their register's size. */
static unsigned access_size(const cs_insn *code)
{
    static const char letters[] = "bhwsrxdq";
    static const uint8_t sizes[] = {1, 2, 4, 4, 4, 8, 8, 16};
    const char *letter = strchr(letters, code->op_str[0]);
    if (!letter || !*letter || strchr(code->op_str, '{'))
        return LIST_SIZE_LIMIT;
    bool is_pair = strchr(code->mnemonic, 'p') || strstr(code->mnemonic, "rd");
    return sizes[letter - letters] * (is_pair ? 2U : 1U);
}

static bool read_address(const struct diagnosis_context *context, const cs_insn *code,
                         uint64_t *base, uint64_t *offset)
{
    char inside[sizeof code->op_str] = "";
    const char *bracket = strrchr(code->op_str, '[');
    if (strstr(code->mnemonic, "ldm") || strstr(code->mnemonic, "stm")) {
        *offset = strstr(code->mnemonic, "md") ? -(uint64_t)LIST_SIZE_LIMIT : 0; /* downward */
        return read_register(context, code->op_str, base);
    }
    if (!bracket)
        return false;
    memcpy(inside, bracket + 1, strcspn(bracket + 1, "]"));
    const char *comma = strstr(inside, ", ");
    return read_register(context, inside, base) &&
           (!comma || read_offset(context, comma + 2, offset));
}

void arm_read_operands(const struct diagnosis_context *context, const cs_insn *code,
                       struct instruction *instruction)
{
    bool is_32_bit = context->report->cpu->word_size == 4;
    if (is_32_bit && (strcmp(code->mnemonic, "udf") == 0 || strcmp(code->mnemonic, "trap") == 0))
        instruction->role = ROLE_TRAP;
    uint64_t base, offset = 0;
    if (!read_address(context, code, &base, &offset))
        return;
    const char *verb = code->mnemonic + (code->mnemonic[0] == 'v');
    uint64_t address_bits = is_32_bit ? UINT32_MAX : UINT64_MAX >> 8; /* the top byte is a tag */
    instruction->memory[instruction->memory_count++] =
        (struct memory_operand){(base + offset) & address_bits, access_size(code),
                                strncmp(verb, "ld", 2) == 0   ? ACCESS_READ
                                : strncmp(verb, "st", 2) == 0 ? ACCESS_WRITE
                                                              : ACCESS_UNKNOWN,
                                base == 0};
}
