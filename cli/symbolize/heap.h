/* libdw allocates every row of a line table by itself, so much of its time goes to malloc() and to
 * the page faults of a growing heap. */
#ifndef FAULTLINE_CLI_SYMBOLIZE_HEAP_H
#define FAULTLINE_CLI_SYMBOLIZE_HEAP_H

/* Sets up malloc() for the rest of the process. Only speed depends on it. */
void heap_tune_for_libdw(void);

#endif
