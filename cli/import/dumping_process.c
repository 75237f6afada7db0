#include "cli/import/dumping_process.h"

#include "base/text.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void parse_groups(struct dumping_process *process, const char *list)
{
    process->groups = calloc(strlen(list), sizeof *process->groups);
    for (char *end; process->groups; list = end) {
        unsigned long group = strtoul(list, &end, 10);
        if (end == list)
            break;
        process->groups[process->group_count++] = (gid_t)group;
    }
}

/* The groups come from here and not from the user database, whose daemon may be the very process
 * that is waiting for us. Returns whether the process belongs to the expected user. */
static bool read_status(struct dumping_process *process, int proc_fd)
{
    FILE *status = fdopen(openat(proc_fd, "status", O_RDONLY | O_CLOEXEC), "r");
    if (!status)
        return false;
    char *line = NULL;
    bool is_users = false;
    for (size_t capacity = 0; getline(&line, &capacity, status) > 0;) {
        if (strncmp(line, "Uid:", strlen("Uid:")) == 0)
            is_users = strtoul(line + strlen("Uid:"), NULL, 10) == process->uid;
        else if (is_users && strncmp(line, "Groups:", strlen("Groups:")) == 0)
            parse_groups(process, line + strlen("Groups:"));
    }
    free(line);
    fclose(status);
    return is_users;
}

struct dumping_process dumping_process_open(pid_t pid, uid_t uid, gid_t gid)
{
    struct dumping_process process = {uid, gid, .proc_fd = -1, .root_fd = -1};
    char path[32];
    text_print(path, sizeof path, "/proc/%d", pid);
    int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (proc_fd < 0 || !read_status(&process, proc_fd))
        return process;
    process.proc_fd = proc_fd;
    process.root_fd = openat(proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* A container's mounts go with its last process, unless its namespace is held open. */
    (void)openat(proc_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
    return process;
}

bool dumping_process_become_user(const struct dumping_process *process,
                                 struct faultline_error *error)
{
    uid_t uid = process->uid;
    gid_t gid = process->gid;
    if (geteuid() == uid && getuid() == uid)
        return true;
    return (setgroups(process->group_count, process->groups) == 0 &&
            setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
            prctl(PR_SET_DUMPABLE, 0) == 0) ||
           error_from_errno(error, "cannot become user %u", uid);
}
