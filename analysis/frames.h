/* A thread's frames, with their names. */
#ifndef FAULTLINE_ANALYSIS_FRAMES_H
#define FAULTLINE_ANALYSIS_FRAMES_H

#include "analysis/analysis.h"
#include "analysis/variables/inspect.h"

/* Fills thread->frames from what the resolver has looked up. Fails if memory ran out. */
bool frames_build(const struct resolver *resolver, struct analysis_thread *thread);

/* The function, or else module+offset, or else the address. */
const char *frame_label(struct arena *arena, const struct analysis_frame *frame);

/* A function of the thread's machinery whose name holds this text, or NULL. */
const char *frames_find_machinery(const struct analysis_thread *thread, const char *part);

/* These give an index into thread->frames, or frame_count if there is none: of the function that
 * owns a machine frame, and of the first frame after those that a deep stack did not keep. */
size_t frames_find_host(const struct analysis_thread *thread, uint32_t machine_index);
size_t frames_find_gap(const struct analysis_thread *thread);

/* The variables of a frame, or NULL. Accepts a NULL inspection. */
const struct inspected_scope *frames_find_scope(const struct analysis_thread *thread, size_t index,
                                                const struct inspection *inspection);

#endif
