/* One thread at a time makes a report. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_TURN_H
#define FAULTLINE_HANDLER_TURN_H

/* Waits for any other thread's report, whose steps are bounded. A thread that crashes during its
 * own turn keeps it. */
void turn_take(void);
void turn_end(void);

#endif
