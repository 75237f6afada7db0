#ifndef FAULTLINE_HANDLER_API_WATCHDOG_H
#define FAULTLINE_HANDLER_API_WATCHDOG_H

/* In the child of a fork(), which has no watchdog thread. */
void watchdog_forget(void);

#endif
