/* A core that is being read. A step that runs out of memory just stops, and core_finish() fails. */
#ifndef FAULTLINE_REPORT_CORE_CORE_H
#define FAULTLINE_REPORT_CORE_CORE_H

#include "base/bytes.h"
#include "base/error.h"
#include "report/report.h"

#include <gelf.h>

/* The permissions of a file mapping that has no segment, until its module's headers give them.
 * gdb writes no segment for a mapping that has not changed. */
enum { CORE_PERMISSIONS_UNKNOWN = 0xff };

/* What decides who may get the report of a core. */
struct core_traits {
    bool is_privileged; /* the program was set-uid or set-gid, or gained capabilities */
    bool was_reported;  /* by Faultline's handler */
};

struct core {
    struct report *report;
    size_t word_size;
    bool big_endian;
    uint64_t whole_size; /* of the file, according to its program headers */

    bool has_signal_details;
    struct core_traits traits;
    uint64_t fingerprint[2];      /* of the notes */
    const char *process_name;     /* the kernel's, of at most 15 bytes */
    uint64_t entry, vdso, execfn; /* from the auxiliary vector, or 0 */
    struct report_mapping *files; /* from NT_FILE */
    size_t file_count;
};

/* The MAPPING_ bits for a segment. */
static inline uint8_t core_permissions(const GElf_Phdr *segment)
{
    return (uint8_t)((segment->p_flags & PF_R ? MAPPING_READ : 0) |
                     (segment->p_flags & PF_W ? MAPPING_WRITE : 0) |
                     (segment->p_flags & PF_X ? MAPPING_EXECUTE : 0));
}

/* NULL for a CPU that we do not know. */
const struct cpu *core_find_cpu(unsigned elf_machine, size_t word_size, bool big_endian);

/* Checks the ELF header, and finds the CPU. `elf` may be NULL. `name` is for messages. */
bool core_begin(struct core *core, struct report *report, Elf *elf, const char *name,
                struct faultline_error *error);

/* Takes note of a program header. Returns whether it was added to the report's mappings. */
bool core_add_segment(struct core *core, const GElf_Phdr *segment);

/* The bytes must outlive the report. */
void core_add_memory(struct core *core, struct range range, const uint8_t *bytes);

/* A thread's stack from its sp up, within an array as for range_search(). It may be empty. */
struct range core_find_stack(const struct report *report, const struct report_thread *thread,
                             const void *ranges, size_t count, size_t size);

/* Completes the report once its modules are found. `size` is how many bytes the core had. */
bool core_finish(struct core *core, uint64_t size, const char *name, struct faultline_error *error);

#endif
