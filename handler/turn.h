/* One thread at a time makes a report, starts or stops. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_TURN_H
#define FAULTLINE_HANDLER_TURN_H

/* Waits for any other thread's turn, or takes it over after half a minute: it may be waiting for a
 * lock that a crashed thread holds. A thread that crashes during its own turn keeps it. */
void turn_take(void);
void turn_end(void);

#endif
