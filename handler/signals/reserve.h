/* The stacks and the memory that are set aside for a crash. A stray write can do them no harm,
 * since they hold nothing until then. All but reserve_prepare() is async-signal-safe, and for the
 * thread that holds the crash lock. */
#ifndef FAULTLINE_HANDLER_SIGNALS_RESERVE_H
#define FAULTLINE_HANDLER_SIGNALS_RESERVE_H

#include "base/arena.h"
#include "base/error.h"

#include <signal.h>

/* At start-up. */
bool reserve_prepare(struct faultline_error *error);

/* The stack on which a report is made, since the program's alternate stack may be tiny. */
void *reserve_crash_stack_top(void);
bool reserve_crash_stack_holds(const void *address);

/* The alternate stack for signals that arrive meanwhile. */
stack_t reserve_rescue_stack(void);

/* An arena that starts with the reserve, and goes on with pages from the kernel. */
struct arena reserve_arena(void);

#endif
