/* Keeping the preloaded library from stopping another program. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_INTERPOSE_CHILD_ENVIRONMENT_H
#define FAULTLINE_HANDLER_INTERPOSE_CHILD_ENVIRONMENT_H

#include "base/program.h"

/* Whether the variables name the preloaded library. */
bool child_environment_preloads_us(char *const *variables);

/* Calls `start` with such variables, changed if a program of this kind needs it. A program that
 * cannot load the library does not get it. The copy is on the stack, as the child of a vfork()
 * requires. */
int child_environment_use(char *const *variables, enum program_kind kind,
                          int (*start)(void *argument, char *const *variables), void *argument);

#endif
