/* Starting a helper program without fork(), whose handlers take locks. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SPAWN_H
#define FAULTLINE_HANDLER_SPAWN_H

#include "base/arena.h"
#include "handler/settings.h"

#include <sys/types.h>

enum { SPAWN_DESCRIPTORS = 6 };

struct spawn {
    const struct settings *settings;
    const char *arguments[8]; /* the first is a helper's name, or a program's absolute path */
    const char *const *environment;
    int descriptors[SPAWN_DESCRIPTORS]; /* what it gets as 0, 1...; -1 for nothing */
};

/* Returns the child's pid, or -1 if there is none or no such helper. A child that cannot run the
 * program exits at once. */
pid_t spawn_child(const struct spawn *spawn, struct arena *arena);

/* For a process that is about to die: it may close every other descriptor, and does not wait for
 * the child, which runs the program once the process has ended. Until then the child keeps the
 * process's memory, in which all that `spawn` points to must stay as it is. */
void spawn_and_leave(const struct spawn *spawn, struct arena *arena);

/* For a process that lives on: its wait() sees no child, and it gets no SIGCHLD. In PID 1 and in
 * subreapers, which would inherit the helper, it starts nothing. */
void spawn_detached(const struct spawn *spawn, struct arena *arena);

#endif
