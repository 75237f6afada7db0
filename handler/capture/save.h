#ifndef FAULTLINE_HANDLER_CAPTURE_SAVE_H
#define FAULTLINE_HANDLER_CAPTURE_SAVE_H

#include "handler/capture/capture.h"

/* Takes the committed report back, and ends the capture. Async-signal-safe. */
void save_drop(struct capture *capture);

#endif
