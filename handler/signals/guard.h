/* Running the steps of a crash so that one that faults or stalls costs only itself.
 * Async-signal-safe, and for the one thread that is making the report. */
#ifndef FAULTLINE_HANDLER_SIGNALS_GUARD_H
#define FAULTLINE_HANDLER_SIGNALS_GUARD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Calls the function on the crash stack. */
void guard_enter(void (*function)(void *), void *argument);

/* Whether the caller runs within guard_enter(), or in a child that was forked there. */
bool guard_is_on_crash_stack(void);

/* Within guard_enter(): kills the process unless that has returned in time. It is the last resort
 * against a stall that no other signal can end, such as on a dead network file system. */
void guard_kill_after(uint64_t nanoseconds);

enum guard_outcome { GUARD_DONE, GUARD_FAULTED, GUARD_TIMED_OUT };

/* Within guard_enter(): calls the step, and abandons it if need be. Elsewhere it only calls it. */
enum guard_outcome guard_run(void (*step)(void *), void *argument, uint64_t nanoseconds);

/* From now on this thread's trapped system calls fail outside guard_enter() too. */
void guard_note_dying(void);

/* For the signal handlers: abandons the step that this thread is in, if any. A system call that a
 * sandbox traps fails instead. Returns whether the signal arose within guard_enter(). */
bool guard_on_fault(const siginfo_t *info, ucontext_t *context);

#endif
