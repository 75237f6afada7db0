/* The notes of a core, and of the modules whose headers it holds. */
#ifndef FAULTLINE_REPORT_CORE_NOTES_H
#define FAULTLINE_REPORT_CORE_NOTES_H

#include "report/core/core.h"

struct core_note {
    const char *owner;
    uint32_t type;
    const uint8_t *bytes;
    size_t size;
};

/* Calls `visit` for each whole note in the first `size` bytes of an ELF file. */
void core_visit_notes(Elf *elf, size_t size, void (*visit)(void *, const struct core_note *),
                      void *context);

/* A visitor, for a struct core, that takes the threads, the signal and the mapped files. */
void core_read_note(void *context, const struct core_note *note);

#endif
