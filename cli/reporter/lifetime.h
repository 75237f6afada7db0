/* The reporter as a process: what it resets after the crashed one, and what it waits for. */
#ifndef FAULTLINE_CLI_REPORTER_LIFETIME_H
#define FAULTLINE_CLI_REPORTER_LIFETIME_H

#include <sys/types.h>

/* Resets signals and limits, which come from a process in any state, and bounds our life. */
void lifetime_begin(void);

/* For when nobody waits for us: gives up real-time priority. */
void lifetime_drop_priority(void);

/* Waits briefly for the process to end. */
void lifetime_wait_for_exit(pid_t process);

/* Waits a while for other reporters of the dump's program. The lock is held until we exit. */
void lifetime_lock_folder(const char *dump_path);

#endif
