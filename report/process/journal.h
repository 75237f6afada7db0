/* The annotations and breadcrumbs. They share one block without pointers, so that a tracer can copy
 * it, and the run file can be mapped over it and outlive a kill. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_JOURNAL_H
#define FAULTLINE_REPORT_PROCESS_JOURNAL_H

#include "base/macros.h"
#include "base/table.h"
#include "report/report.h"

enum { ANNOTATION_LIMIT = 64, ANNOTATION_KEY_SIZE = 64, ANNOTATION_VALUE_SIZE = 512 };
enum { BREADCRUMB_LIMIT = 128, BREADCRUMB_LANES = 4 };
enum { LANE_LIMIT = 8 /* which the run files of release 0.1.0 have */ };

struct annotation {
    char text[ANNOTATION_KEY_SIZE + ANNOTATION_VALUE_SIZE]; /* key and value, each terminated */
};

struct breadcrumb {
    atomic_uint number; /* within its lane, counted from 1; 0 while it is being written */
    uint64_t uptime;
    char category[32], message[208];
};

/* Who wrote a run file. Change the signature and BEACON_VERSION with the journal's layout. */
#define JOURNAL_SIGNATURE "Faultline run 1"
struct journal_owner {
    char signature[sizeof JOURNAL_SIGNATURE];
    uint64_t boot_time, start_time; /* nanoseconds since 1970 */
    uint32_t pid;
    char version[256];
};

struct journal {
    struct journal_owner owner;
    /* CPUs write to different lanes, so that threads seldom fight over cache lines. */
    struct {
        _Alignas(128) atomic_uint count;
    } lanes[LANE_LIMIT];
    TABLE_OF(struct annotation, ANNOTATION_LIMIT) annotations;
    _Alignas(64) struct breadcrumb rings[BREADCRUMB_LANES][BREADCRUMB_LIMIT];
};

/* The largest page that the CPU can have. */
#if defined(__x86_64__) || defined(__riscv)
#define JOURNAL_ALIGNMENT (4 * KIB)
#else
#define JOURNAL_ALIGNMENT (64 * KIB)
#endif
#define JOURNAL_SIZE ALIGN_UP(sizeof(struct journal), JOURNAL_ALIGNMENT)

/* The time since 1970 at which the clock of the breadcrumbs began. */
uint64_t journal_boot_time(void);

/* How many lanes a run file of this size holds; 0 if it is no journal. */
size_t journal_lanes_in_file(size_t size);

/* Copies the annotations and breadcrumbs into a report. The journal may be damaged. */
void journal_read(struct journal *journal, size_t lane_count, uint64_t boot_time,
                  struct report *report);

#endif
