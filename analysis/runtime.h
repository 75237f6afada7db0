/* Telling the program's own frames from those of its runtime, by their modules and names. */
#ifndef FAULTLINE_ANALYSIS_RUNTIME_H
#define FAULTLINE_ANALYSIS_RUNTIME_H

#include "analysis/frames.h"

/* Marks the innermost frames through which a thread raised its own signal or asked for a report:
 * those of the runtime, of a logging library, and of a handler that one of them called. */
void runtime_mark_machinery(const struct report *report, struct analysis_thread *thread);

/* False for the runtime and its headers, for machinery, and for a pc that is not in code. */
bool runtime_is_own_frame(const struct analysis_frame *frame);

/* Whether a frame is in the shared library of glog, Abseil, QtCore or GLib. */
bool runtime_is_in_base_library(const struct analysis_frame *frame);

/* Whether the thread's innermost runtime frames include malloc(), free() or their like. */
bool runtime_is_in_allocator(const struct analysis_thread *thread);

/* Whether a function is called in order to end the process, as abort() is and free() is not. */
bool runtime_is_fatal_call(const struct analysis_frame *frame);

/* Whether a function has a name that programs give to their own ways to abort, such as die(), or to
 * their own assertions, such as require(). These settle what the machine code leaves open. */
bool runtime_is_named_like_helper(const struct analysis_frame *frame);

/* Such as xmalloc() or g_strdup(). */
bool runtime_is_named_like_allocator(const struct analysis_frame *frame);
bool runtime_is_named_like_check(const struct analysis_frame *frame);

#endif
