/* `faultline run --ptrace`. */
#ifndef FAULTLINE_CLI_RUN_PTRACE_H
#define FAULTLINE_CLI_RUN_PTRACE_H

/* Has a watcher attach to this process. If none can, it says why: the program still runs. */
void ptrace_start_watcher(void);

#endif
