/* One thread at a time makes a report, starts or stops. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_CRASH_LOCK_H
#define FAULTLINE_HANDLER_SIGNALS_CRASH_LOCK_H

/* Waits for any other thread's turn, or takes it over after half a minute: it may be waiting for a
 * lock that a crashed thread holds. A thread that crashes during its own turn keeps it. */
void crash_lock_acquire(void);
void crash_lock_release(void);

#endif
