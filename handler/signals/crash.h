#ifndef FAULTLINE_HANDLER_SIGNALS_CRASH_H
#define FAULTLINE_HANDLER_SIGNALS_CRASH_H

#include "base/error.h"

#include <signal.h>

/* At start-up: sets aside the memory that a crash needs. */
bool crash_prepare(struct faultline_error *error);

/* The handler of every fatal signal. */
void crash_on_signal(int number, siginfo_t *info, void *context);

#endif
