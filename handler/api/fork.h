#ifndef FAULTLINE_HANDLER_API_FORK_H
#define FAULTLINE_HANDLER_API_FORK_H

/* From now on, the child of a fork() lets go of the parent's run file, other threads and
 * unfinished annotations. A program with one thread and no run file has none of these, and is
 * spared it. */
void fork_watch(void);

#endif
