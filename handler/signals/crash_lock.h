/* One thread at a time makes a report, starts or stops. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_CRASH_LOCK_H
#define FAULTLINE_HANDLER_SIGNALS_CRASH_LOCK_H

/* Waits for any other holder, or takes the lock over after half a minute: that thread may be
 * waiting for a lock that a crashed thread holds. A holder that crashes keeps the lock. */
void crash_lock_acquire(void);
void crash_lock_release(void);

#endif
