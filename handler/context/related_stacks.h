/* The stacks that the opt-in libraries recorded before the crash. */
#ifndef FAULTLINE_HANDLER_CONTEXT_RELATED_STACKS_H
#define FAULTLINE_HANDLER_CONTEXT_RELATED_STACKS_H

#include "report/addon.h"

/* Async-signal-safe. It adds nothing for an empty stack. */
void related_stacks_add(struct report *report, enum related_role role,
                        const struct addon_stack *from);

#endif
