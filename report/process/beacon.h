/* What the handler shows of itself to a tracer. An ELF note in its module holds the distance from
 * the note's value to this structure, as 32 bits. */
#ifndef FAULTLINE_REPORT_PROCESS_BEACON_H
#define FAULTLINE_REPORT_PROCESS_BEACON_H

#include "report/process/journal.h"

#define BEACON_OWNER "Faultline"
#define BEACON_VERSION 1 /* the note's type */

/* In si_errno of the signal by which the handler ends a process that it has reported. A tracer sees
 * this even if it may not read the memory. The kernel uses only the low 16 bits. */
#define BEACON_REPORTED_MARK 0x464c0000

static inline bool beacon_has_mark(int si_errno_value)
{
    return (si_errno_value & ~0xffff) == BEACON_REPORTED_MARK;
}

/* The choices that decide where a report goes, and what may become of it. */
struct beacon_settings {
    unsigned long flags; /* enum faultline_flag */
    const char *product, *version;
    const char *root, *program; /* the store, and the folder in it */
    const char *destination;
    uint64_t destination_hash;
    uint64_t max_reports, max_bytes;
};

struct beacon {
    const struct journal *journal; /* NULL until the handler has started */
    struct beacon_settings settings;
    /* The latest crash that the handler has reported. Children inherit this, hence the pid. */
    uint32_t reported_pid;
    uint32_t was_fatal;
};

#endif
