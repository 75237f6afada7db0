/* Starting a helper program without fork(), whose handlers take locks. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_SPAWN_H
#define FAULTLINE_HANDLER_LAUNCH_SPAWN_H

#include "base/arena.h"
#include "handler/api/settings.h"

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

/* For a process that is about to die, and has work to do first: the child starts on another CPU
 * meanwhile. Returns NULL if it did not start. Until spawn_await() returns, the child has the
 * process's memory, files and locks, and all that `spawn` points to must stay as it is. */
bool spawn_may_go_ahead(void);
struct launch *spawn_ahead(const struct spawn *spawn, struct arena *arena);
void spawn_await(struct launch *launch);

/* For a process that lives on: its wait() sees no child, and it gets no SIGCHLD. In PID 1 and in
 * subreapers, which would inherit the helper, it starts nothing. */
void spawn_detached(const struct spawn *spawn, struct arena *arena);

#endif
