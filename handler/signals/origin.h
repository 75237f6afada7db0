/* What lies behind a fatal signal. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_ORIGIN_H
#define FAULTLINE_HANDLER_SIGNALS_ORIGIN_H

#include "handler/signals/fault.h"

/* The abort() behind our wrapper, where there is one. */
extern void (*libc_abort)(void);

/* abort() ends the process even if a handler returns; raise(SIGABRT) does not. */
bool origin_is_abort(const struct fault *fault);

/* A wrapper such as timeout(1) ends as its child did: it waits, makes sure of the default action,
 * and raises the child's signal. That is the same crash, and the child has reported it. */
bool origin_is_child(const struct fault *fault);

/* If the signal comes from a handler of an earlier fault, as when the JVM's aborts, this replaces
 * it with the first such fault. That may use `storage`. Call it on the crash stack. */
void origin_find(struct fault *fault, siginfo_t *storage);

#endif
