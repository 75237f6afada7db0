/* The handler's side of the heap guard, which is a library that a program may have loaded. All but
 * the first function are async-signal-safe, and do nothing without that library. */
#ifndef FAULTLINE_HANDLER_CONTEXT_HEAP_GUARD_H
#define FAULTLINE_HANDLER_CONTEXT_HEAP_GUARD_H

#include "base/memory.h"
#include "report/heap_guard.h"

#include <signal.h>

/* Starts the sampling, unless `found` is NULL. `report` makes a report of its caller, and returns.
 * It takes the loader's lock. */
void heap_guard_start(const struct heap_guard *found, void (*report)(void));
void heap_guard_stop(void);

bool heap_guard_is_loaded(void);

enum heap_verdict heap_guard_judge(const siginfo_t *info, const ucontext_t *context);

/* What the guard has found in this thread, before any step of the report. */
struct heap_error heap_guard_pending_error(void);
void heap_guard_forget_error(void);

/* Adds the stacks of that error, or else what the recent frees say about the crash. It needs the
 * crashed thread's frames, and drops those that only report the error. It trusts the guard's
 * memory: call it in a guarded step. */
void heap_guard_read(struct report *report, struct memory_probe *probe);

#endif
