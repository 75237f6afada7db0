/* Capstone, which is loaded only when it is opened: relocating its tables takes longer than
 * printing a trace does. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_DISASSEMBLER_H
#define FAULTLINE_ANALYSIS_VARIABLES_DISASSEMBLER_H

#include "unwinder/cpu.h"

#include <capstone.h>

struct disassembler {
    csh handles[2]; /* for each value of the mode bit */
    uint8_t mode_bit;
    uint8_t fixed_size; /* of every instruction; 0 if they vary */
    __typeof__(cs_disasm) *disassemble;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

/* Returns NULL, or a phrase that says why it failed. */
const char *disassembler_open(struct disassembler *disassembler, const struct cpu *cpu);
void disassembler_close(struct disassembler *disassembler);

/* Decodes the first instruction in the bytes, without details. The address includes the CPU's mode
 * bit. */
bool disassembler_decode(const struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                         uint64_t address, cs_insn *instruction);

#endif
