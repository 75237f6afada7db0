/* The commands that live in the `faultline` program itself. */
#ifndef FAULTLINE_CLI_COMMANDS_H
#define FAULTLINE_CLI_COMMANDS_H

#include "cli/command.h"

extern const struct command command_run;
extern const struct command command_debug;
extern const struct command command_doctor;
extern const struct command command_import;
extern const struct command command_symbolize;
extern const struct command command_list, command_show, command_rm, command_prune;

#endif
