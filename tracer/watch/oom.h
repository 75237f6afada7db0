/* Telling the OOM killer's SIGKILL from others, by the counter of our memory cgroup. */
#ifndef FAULTLINE_TRACER_WATCH_OOM_H
#define FAULTLINE_TRACER_WATCH_OOM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Finds the cgroup. If that has a limit, it also sets memory aside for making a report at it. */
void oom_begin(void);

/* Call it each second, so that an old kill explains no new one. */
void oom_sample(void);

/* Whether the counter has just risen, with the thread in our cgroup or below it. Each rise explains
 * one kill. It frees what was set aside, so call it before anything that needs memory. */
bool oom_claim_kill(pid_t tid);

/* Frees the memory of a killed process that is still stopped. */
void oom_release_victim(pid_t pid);

/* The cgroup's limit in bytes, or 0. */
uint64_t oom_limit(void);

#endif
