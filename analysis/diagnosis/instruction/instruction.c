#include "analysis/diagnosis/instruction/instruction.h"

#include "analysis/variables/disassembler.h"
#include "base/text.h"

#include <elf.h>

enum { LONGEST_INSTRUCTION = 15 };

static bool disassemble(const struct diagnosis_context *context, cs_insn *code)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = report_read_some(context->report, context->pc, bytes, sizeof bytes);
    struct disassembler disassembler;
    if (size == 0 || disassembler_open(&disassembler, context->report->cpu) != NULL)
        return false;
    uint64_t mode = cpu_current_mode(context->report->cpu, context->registers);
    bool decoded = disassembler_decode(&disassembler, bytes, size, context->pc | mode, code);
    disassembler_close(&disassembler);
    return decoded;
}

bool instruction_decode(const struct diagnosis_context *context, struct instruction *instruction)
{
    cs_insn code;
    *instruction = (struct instruction){0};
    if (!context->registers || !disassemble(context, &code))
        return false;
    text_print(instruction->text, sizeof instruction->text, "%s%s%s", code.mnemonic,
               code.op_str[0] ? " " : "", code.op_str);
    if (context->report->cpu->elf_machine == EM_X86_64)
        x86_64_read_operands(context, &code, instruction);
    else if (context->report->cpu->elf_machine == EM_AARCH64 ||
             context->report->cpu->elf_machine == EM_ARM)
        arm_read_operands(context, &code, instruction);
    return true;
}

const struct memory_operand *instruction_operand_at(const struct instruction *instruction,
                                                    uint64_t address)
{
    for (size_t i = 0; i < instruction->memory_count; i++) {
        if (address - instruction->memory[i].address < instruction->memory[i].size)
            return &instruction->memory[i];
    }
    return NULL;
}
