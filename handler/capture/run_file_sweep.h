#ifndef FAULTLINE_HANDLER_CAPTURE_RUN_FILE_SWEEP_H
#define FAULTLINE_HANDLER_CAPTURE_RUN_FILE_SWEEP_H

#include "handler/api/settings.h"

/* Turns the run files of this program's dead processes into reports. */
void run_file_sweep(const struct settings *settings);

#endif
