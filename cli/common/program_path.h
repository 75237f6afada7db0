/* Finding a program as a shell does. */
#ifndef FAULTLINE_CLI_COMMON_PROGRAM_PATH_H
#define FAULTLINE_CLI_COMMON_PROGRAM_PATH_H

#include <limits.h>
#include <stdbool.h>

/* The first executable file of that name in a folder of $PATH. */
bool program_path_find(char path[PATH_MAX], const char *name);

#endif
