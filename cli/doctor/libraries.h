/* The shared libraries that a program would load at start-up. */
#ifndef FAULTLINE_CLI_DOCTOR_LIBRARIES_H
#define FAULTLINE_CLI_DOCTOR_LIBRARIES_H

#include "report/report.h"

/* Asks this machine's own loader, and runs neither the program nor the loader that it names. Each
 * key is a library's name, and each value its path, or "" for the first that was not found. Fails
 * if the loader cannot load the file, as when it is for another CPU. */
bool libraries_list(struct report_pairs *libraries, struct arena *arena, const char *path);

#endif
