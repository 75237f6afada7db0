/* The reporter's own process: what it undoes of its inheritance, and whom it lets go first. */
#ifndef FAULTLINE_CLI_REPORTER_REPORTER_LIFE_H
#define FAULTLINE_CLI_REPORTER_REPORTER_LIFE_H

#include <sys/types.h>

/* Resets signals and limits, which come from a process in any state, and bounds our life. */
void reporter_life_begin(void);

/* For when nobody waits for us: gives up real-time priority. */
void reporter_life_step_back(void);

/* Returns when the process has ended, or has completed its dump and is slow to end. */
void reporter_life_await_death(pid_t process, int dump_fd);

/* Waits a while for other reporters of the dump's program. The turn lasts until we exit. */
void reporter_life_await_turn(const char *dump_path);

#endif
