/* The notes of a core. */
#ifndef FAULTLINE_REPORT_CORE_NOTES_H
#define FAULTLINE_REPORT_CORE_NOTES_H

#include "report/core/core.h"

struct core_note {
    const char *owner;
    uint32_t type;
    const uint8_t *bytes;
    size_t size;
};

/* Decodes NT_PRSTATUS's general registers, which ptrace gives in the same layout. */
void core_read_registers(const struct cpu *cpu, const uint8_t *bytes, size_t size,
                         struct registers *registers);

/* Takes the threads, the signal or the mapped files from a note. */
void core_read_note(struct core *core, const struct core_note *note);

/* The same for each whole note in the first `size` bytes of a core. */
void core_read_notes(struct core *core, Elf *elf, size_t size);

#endif
