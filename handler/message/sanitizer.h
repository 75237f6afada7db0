/* A sanitizer's error. The sanitizer exits after its own output, so no signal would tell of it. */
#ifndef FAULTLINE_HANDLER_MESSAGE_SANITIZER_H
#define FAULTLINE_HANDLER_MESSAGE_SANITIZER_H

/* Takes the sanitizer's one death callback, if there is a sanitizer. Only the preloaded library may
 * do that: it starts before the program, whose own callback then replaces ours. */
void sanitizer_watch_errors(void);

#endif
