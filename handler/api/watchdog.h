#ifndef FAULTLINE_HANDLER_API_WATCHDOG_H
#define FAULTLINE_HANDLER_API_WATCHDOG_H

void watchdog_stop(void);

#endif
