/* What a report says of the machine. It is found at start-up: by the time of a crash, a jail may
 * hide the distribution's name, or an upgrade have changed it. */
#ifndef FAULTLINE_HANDLER_API_MACHINE_H
#define FAULTLINE_HANDLER_API_MACHINE_H

#include "base/arena.h"

struct machine {
    const char *kernel, *distribution, *cpu_model; /* "" if unknown */
    unsigned cpu_count;
};

/* If the arena runs out, strings are NULL. */
struct machine machine_describe(struct arena *arena);

#endif
