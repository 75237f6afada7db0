/* How long a dying process waits for its upload. Async-signal-safe. */
#ifndef FAULTLINE_STORE_UPLOAD_WAIT_H
#define FAULTLINE_STORE_UPLOAD_WAIT_H

#include <stdbool.h>

/* A container, a systemd service and an AppImage can each end with the process, and take the
 * uploader with them. Elsewhere the result is 0, since the process still holds its ports.
 * `wanted_ms` is as options.upload_wait_ms. `is_supervised` says that the caller knows of such an
 * end; others are looked for here. */
unsigned upload_wait_choose(long wanted_ms, bool is_supervised, bool is_pid_1);

#endif
