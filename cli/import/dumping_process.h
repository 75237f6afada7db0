/* The process whose core the kernel is sending, and its user. */
#ifndef FAULTLINE_CLI_IMPORT_DUMPING_PROCESS_H
#define FAULTLINE_CLI_IMPORT_DUMPING_PROCESS_H

#include "base/error.h"

#include <sys/types.h>

struct dumping_process {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    int proc_fd; /* /proc/PID, or -1 */
    int root_fd; /* its root folder, or -1 */
};

/* Call it before reading the core, since the process ends when that has been written. A process
 * that is gone, or is now another user's, leaves the descriptors at -1 and has no groups. What this
 * opens stays open until exit. */
struct dumping_process dumping_process_open(pid_t pid, uid_t uid, gid_t gid);

/* Gives up root for the user's rights, for good. The user still cannot trace this process. */
bool dumping_process_become_user(const struct dumping_process *process,
                                 struct faultline_error *error);

#endif
