/* The parts of a report that this process reads from itself, with or without a crash.
 * Async-signal-safe, apart from what is for start-up. */
#ifndef FAULTLINE_HANDLER_CAPTURE_OWN_PROCESS_H
#define FAULTLINE_HANDLER_CAPTURE_OWN_PROCESS_H

#include "handler/api/settings.h"

/* For start-up: a stack overflow can overwrite the auxiliary vector that it comes from. */
struct process_layout own_process_layout(const char *executable);

/* For the end of start-up. Reading the environment leaves pieces of it below the stack pointer and
 * in vector registers, from where they would reach the frames and signal frames of a report. */
void own_process_wipe_startup_traces(void);

/* Makes an empty report with a new id, the time and what the settings say. */
void own_process_begin_report(struct report *report, const struct settings *settings,
                              struct arena *arena, enum report_kind kind);

void own_process_list_modules(struct report *report, struct memory_probe *probe,
                              const struct settings *settings);

void own_process_walk_stacks(struct report *report, struct memory_probe *probe);

/* Adds the memory that the crashed thread points to, if the settings ask for it. */
void own_process_select_referenced(struct report *report, struct memory_probe *probe,
                                   const struct settings *settings);

/* The limits, annotations and breadcrumbs, and on request variables and the command line. */
void own_process_read_context(struct report *report, struct memory_probe *probe,
                              const struct settings *settings);

#endif
