/* `faultline import -` as the program that the kernel's core_pattern names.
 *
 * It starts as root, on data that any user controls. So a child reads the core with the crashed
 * user's rights, and hands back the finished files in memory. The parent reads only their summary,
 * and stores them with their owner's rights. */
#ifndef FAULTLINE_CLI_IMPORT_CORE_HANDLER_H
#define FAULTLINE_CLI_IMPORT_CORE_HANDLER_H

#include "analysis/import.h"

#include <sys/types.h>

/* What the kernel passes as %P, %u, %g and %d. */
struct core_origin {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    unsigned dump_mode;
};

/* Stores the core on standard input in its owner's default store, or in ROOT/UID if options.root
 * is not NULL. The owner is root if the program was privileged. Returns the exit status. */
int core_handler_run(struct core_origin origin, struct import_options options);

#endif
