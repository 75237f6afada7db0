/* Starting and stopping this copy of the library. The public names may lead to another copy. */
#ifndef FAULTLINE_HANDLER_API_INIT_H
#define FAULTLINE_HANDLER_API_INIT_H

#include "handler/signals/actions.h"

#include <faultline/faultline.h>

enum faultline_status init_start(const struct faultline_options *options, enum signal_mode mode);
void init_stop(void);

#endif
