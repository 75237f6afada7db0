/* Finding faultline-reporter and faultline-upload. */
#ifndef FAULTLINE_HANDLER_HELPER_PATH_H
#define FAULTLINE_HANDLER_HELPER_PATH_H

#include "handler/settings.h"

/* Async-signal-safe. Looks beside the reporter in the options, then from the library, then from
 * the program, and then at the install prefix. */
bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings);

#endif
