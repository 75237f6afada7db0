/* The commands that live in the `faultline` program itself. */
#ifndef FAULTLINE_CLI_COMMANDS_H
#define FAULTLINE_CLI_COMMANDS_H

#include "cli/common/command.h"

extern const struct command command_run, command_capture, command_list, command_show, command_rm,
    command_prune, command_symbolize, command_import, command_debug, command_doctor;

#endif
