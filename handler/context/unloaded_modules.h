/* The libraries that dlclose() removed most recently. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CONTEXT_UNLOADED_MODULES_H
#define FAULTLINE_HANDLER_CONTEXT_UNLOADED_MODULES_H

#include "report/report.h"

struct unloaded_module {
    struct range range;
    char path[112]; /* or the file's name alone, if the path is too long */
};

/* Remembers a library, and forgets the oldest one if there is no room. */
void unloaded_modules_add(const struct unloaded_module *module);

void unloaded_modules_read(struct report *report);

#endif
