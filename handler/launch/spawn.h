/* Starting a helper program without fork(), whose handlers take locks. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_SPAWN_H
#define FAULTLINE_HANDLER_LAUNCH_SPAWN_H

#include "base/arena.h"
#include "handler/api/settings.h"

#include <sys/types.h>

enum { SPAWN_DESCRIPTORS = 6, SPAWN_EXTRA_LIMIT = 8 };

enum spawn_parent {
    SPAWN_CHILD,
    SPAWN_ORPHAN, /* this process gets no SIGCHLD, and its wait() sees no child */
};

struct spawn {
    const struct settings *settings;
    const char *arguments[8]; /* the first is a helper's name, or a program's absolute path */
    const char *const *environment;
    /* What it gets as 0, 1...; -1 for nothing. */
    int descriptors[SPAWN_DESCRIPTORS + SPAWN_EXTRA_LIMIT];
    enum spawn_parent parent;
    size_t extra_count; /* of the descriptors after the first SPAWN_DESCRIPTORS */
};

/* Returns the helper's pid once it holds none of this process's memory, or -1 and the reason. */
pid_t spawn_helper(const struct spawn *spawn, struct arena *arena, struct faultline_error *error);

/* Whether an orphan would become this process's child again, as it does in PID 1. */
bool spawn_adopts_orphans(void);

void spawn_kill_and_reap(pid_t child);

#endif
