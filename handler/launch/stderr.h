/* Printing on descriptor 2, which a program may have closed and reused for its own data.
 * Async-signal-safe, apart from stderr_at_startup(). */
#ifndef FAULTLINE_HANDLER_LAUNCH_STDERR_H
#define FAULTLINE_HANDLER_LAUNCH_STDERR_H

#include <stdbool.h>
#include <sys/types.h>

struct stderr_identity {
    bool is_open;
    dev_t device;
    ino_t inode;
    int access_mode; /* a new file can get a deleted one's inode */
};

/* What descriptor 2 was when this library was loaded. */
struct stderr_identity stderr_at_startup(void);

/* Whether descriptor 2 is still that, or is a terminal, or was put there as a log: a pipe, or a
 * file that is open for writing alone or for appending. */
bool stderr_is_safe(const struct stderr_identity *at_startup);

/* Waits briefly until a write would not block. */
bool stderr_is_ready(void);

/* Prints one line, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void stderr_print_line(const char *format, ...);

#endif
