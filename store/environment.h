/* The FAULTLINE_ variables, which the handler and the tracer read alike. */
#ifndef FAULTLINE_STORE_ENVIRONMENT_H
#define FAULTLINE_STORE_ENVIRONMENT_H

#include "base/arena.h"

enum { ENVIRONMENT_NAME_LIMIT = 255, ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS = 30000 };

/* The application's option or else the variable, trimmed. NULL if that leaves nothing. */
const char *environment_text(struct arena *arena, const char *option, const char *name);

/* Likewise for a product or a version. An option is used as it is; a variable is cut to fit. */
const char *environment_name(struct arena *arena, const char *option, const char *name);

/* The bits of enum faultline_flag that variables turn on. */
unsigned long environment_flags(struct arena *arena);

/* As options.upload_wait_ms, though the variable can use 0 for no wait. Anything but a number is
 * ignored. */
long environment_upload_wait(struct arena *arena);

#endif
