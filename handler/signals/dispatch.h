#ifndef FAULTLINE_HANDLER_SIGNALS_DISPATCH_H
#define FAULTLINE_HANDLER_SIGNALS_DISPATCH_H

#include "handler/signals/actions.h"

/* The functions by which signals enter Faultline. */
extern const struct signal_entries dispatch_entries;

#endif
