/* Operands are read from Intel syntax, "qword ptr [rax + rbx*8 + 0x10]", in which registers have
 * the names that struct cpu gives them. */
#include "analysis/diagnosis/instruction/instruction.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

struct decoder {
    const struct diagnosis_context *context;
    const cs_insn *code;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Knows the 64-bit registers, and their lower halves: "eax" and "r8d". */
static bool register_value(const struct decoder *decoder, const char *name, size_t length,
                           uint64_t *value)
{
    const struct cpu *cpu = decoder->context->report->cpu;
    const struct registers *registers = decoder->context->registers;
    bool has_suffix = length > 2 && name[0] == 'r' && name[length - 1] == 'd';
    size_t stem = length - has_suffix;
    for (unsigned i = 0; length > 1 && strchr("re", name[0]) && i < cpu->register_count; i++) {
        const char *full = cpu->registers[i].name;
        if (strlen(full) != stem || strncmp(full + 1, name + 1, stem - 1) != 0)
            continue;
        *value = registers->value[i] + (i == cpu->pc ? decoder->code->size : 0);
        if (has_suffix || name[0] == 'e')
            *value &= UINT32_MAX;
        return registers_has(registers, i);
    }
    return false;
}

static bool add_terms(const struct decoder *decoder, const char *at, struct memory_operand *operand)
{
    for (bool is_first = true; *at != ']'; is_first = false) {
        bool negative = at[strspn(at, " ")] == '-';
        at += strspn(at, " +-");
        size_t length = strcspn(at, " *]");
        uint64_t term = strtoull(at, NULL, 0);
        bool is_number = *at >= '0' && *at <= '9';
        if (!is_number && !register_value(decoder, at, length, &term))
            return false;
        at += length;
        if (*at == '*') {
            term *= (uint64_t)(at[1] - '0');
            at += 2;
        } else if (is_first && !is_number && term == 0) {
            operand->has_null_base = true;
        }
        operand->address += negative ? -term : term;
    }
    return true;
}

static unsigned operand_size(const char *text)
{
    static const char names[][8] = {"byte",    "word",    "dword",  "qword",
                                    "xmmword", "ymmword", "zmmword"};
    for (unsigned i = 0; i < COUNT(names); i++) {
        if (starts_with(text, names[i]))
            return 1U << i;
    }
    return 1;
}

/* The report does not hold the bases of the fs and gs segments. */
static bool parse_memory(const struct decoder *decoder, const char *text,
                         struct memory_operand *operand)
{
    const char *bracket = strchr(text, '[');
    *operand = (struct memory_operand){.size = operand_size(text)};
    return bracket && strchr(bracket, ']') && !strstr(text, "fs:") && !strstr(text, "gs:") &&
           add_terms(decoder, bracket + 1, operand);
}

static void parse_operands(const struct decoder *decoder, struct instruction *instruction)
{
    char operands[sizeof decoder->code->op_str];
    char *rest = memcpy(operands, decoder->code->op_str, sizeof operands);
    const char *mnemonic = decoder->code->mnemonic;
    bool stores = strstr(mnemonic, "mov") || strstr(mnemonic, "stos");
    for (bool is_first = true; rest && instruction->memory_count < COUNT(instruction->memory);
         is_first = false) {
        const char *text = strsep(&rest, ",");
        struct memory_operand *operand = &instruction->memory[instruction->memory_count];
        if (!parse_memory(decoder, text + strspn(text, " "), operand))
            continue;
        operand->access = !is_first ? ACCESS_READ : stores ? ACCESS_WRITE : ACCESS_UNKNOWN;
        instruction->memory_count++;
    }
}

static bool read_value(const struct decoder *decoder, struct instruction *instruction)
{
    const struct diagnosis_context *context = decoder->context;
    const char *operand = decoder->code->op_str;
    if (instruction->role == ROLE_RETURN)
        return context_read_word(context, context->sp, &instruction->value);
    if (instruction->memory_count == 0)
        return register_value(decoder, operand, strlen(operand), &instruction->value);
    uint8_t bytes[8];
    const struct memory_operand *memory = instruction->memory;
    if (memory->size > sizeof bytes ||
        !report_read_memory(context->report, memory->address, bytes, memory->size))
        return false;
    instruction->value = bytes_load(bytes, memory->size, false);
    return true;
}

static enum instruction_role x86_role(unsigned id)
{
    switch (id) {
    case X86_INS_RET:
        return ROLE_RETURN;
    case X86_INS_CALL:
    case X86_INS_JMP:
        return ROLE_JUMP;
    case X86_INS_DIV:
    case X86_INS_IDIV:
        return ROLE_DIVIDE;
    case X86_INS_UD2:
        return ROLE_TRAP;
    case X86_INS_HLT:
    case X86_INS_CLI:
    case X86_INS_STI:
    case X86_INS_IN:
    case X86_INS_OUT:
    case X86_INS_RDMSR:
    case X86_INS_WRMSR:
        return ROLE_PRIVILEGED;
    default:
        return ROLE_OTHER;
    }
}

void x86_64_read_operands(const struct diagnosis_context *context, const cs_insn *code,
                          struct instruction *instruction)
{
    struct decoder decoder = {context, code};
    instruction->role = x86_role(code->id);
    parse_operands(&decoder, instruction);
    instruction->has_value = read_value(&decoder, instruction);
}
