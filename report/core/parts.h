/* What the parts of the core reader share. A part that runs out of memory just stops: the arena
 * remembers it. */
#ifndef FAULTLINE_REPORT_CORE_PARTS_H
#define FAULTLINE_REPORT_CORE_PARTS_H

#include "base/bytes.h"
#include "report/report.h"

#include <gelf.h>

/* The permissions of a file mapping that has no segment, until its module's headers give them.
 * gdb writes no segment for a mapping that has not changed. */
enum { CORE_PERMISSIONS_UNKNOWN = 0xff };

struct core {
    struct report *report;
    size_t word_size;
    bool big_endian;

    bool has_signal_details;
    uint64_t fingerprint[2];      /* of the notes */
    const char *process_name;     /* the kernel's, of at most 15 bytes */
    uint64_t entry, vdso, execfn; /* from the auxiliary vector, or 0 */
    struct report_mapping *files; /* from NT_FILE */
    size_t file_count;
};

struct core_note {
    const char *owner;
    uint32_t type;
    const uint8_t *bytes;
    size_t size;
};

/* The MAPPING_ bits for a segment. */
static inline uint8_t core_permissions(const GElf_Phdr *segment)
{
    return (uint8_t)((segment->p_flags & PF_R ? MAPPING_READ : 0) |
                     (segment->p_flags & PF_W ? MAPPING_WRITE : 0) |
                     (segment->p_flags & PF_X ? MAPPING_EXECUTE : 0));
}

/* Calls `visit` for each whole note in the first `size` bytes of an ELF file. */
void core_visit_notes(Elf *elf, size_t size, void (*visit)(void *, const struct core_note *),
                      void *context);

/* A visitor, for a struct core, that takes the threads, the signal and the mapped files. */
void core_read_note(void *context, const struct core_note *note);

/* Names the report's mappings and finds its modules, once its segments and notes are read. */
void core_find_modules(struct core *core);

#endif
