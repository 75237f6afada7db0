/* Filling a report from a process that still exists: this one, or one that is traced. The probe
 * says which. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_PROCESS_H
#define FAULTLINE_REPORT_PROCESS_PROCESS_H

#include "base/memory.h"
#include "report/report.h"

/* Where the kernel put things when the program started. An address is 0 if it is unknown. */
struct process_layout {
    const char *executable; /* the path */
    uint64_t program_headers, vdso;
    uint64_t main_stack_top; /* the command line and the environment lie above it */
};

/* Reads the mappings from a file such as /proc/PID/maps. Fails if that is empty or missing. */
bool process_read_maps(struct report *report, const char *path);

/* Finds the modules in the mappings, or without those in the loader's list. */
void process_find_modules(struct report *report, struct memory_probe *probe,
                          const struct process_layout *layout);

/* The used part of the thread's own stack. It is empty if the thread is on another one, such as a
 * fiber's, whose end only a walk can find. */
struct range process_own_stack(const struct report *report, struct memory_probe *probe,
                               const struct process_layout *layout,
                               const struct report_thread *thread);

/* Lists the memory that the report keeps: both ends of each stack, and the code at the fault.
 * Nothing is kept above the outermost frame of a stack that has been walked. */
void process_select_memory(struct report *report, struct memory_probe *probe,
                           const struct process_layout *layout);

/* Visits what a walked stack holds beside its frames, for the caller to erase: the vector registers
 * in signal frames, which hold whatever text the program has compared or copied, and above the
 * outermost frame the thread-local variables and the C library's secrets. */
void process_visit_secrets(const struct report *report, const struct report_thread *thread,
                           void (*visit)(void *context, struct range range), void *context);

#endif
