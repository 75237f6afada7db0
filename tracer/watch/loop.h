/* The watcher's life: it passes every stop on, and holds a dying process until it is reported. */
#ifndef FAULTLINE_TRACER_WATCH_LOOP_H
#define FAULTLINE_TRACER_WATCH_LOOP_H

#include "tracer/watch/settings.h"

#include <sys/types.h>

/* Returns when no traced process and no helper is left. `program` is the first process. Standard
 * output must be /dev/null. */
void loop_run(pid_t program, const struct watch_settings *settings);

#endif
