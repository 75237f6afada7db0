#ifndef FAULTLINE_HANDLER_CAPTURE_ABORT_MESSAGE_H
#define FAULTLINE_HANDLER_CAPTURE_ABORT_MESSAGE_H

/* The address of glibc's __abort_msg, which start-up looks for; NULL with other C libraries. */
extern const void *abort_message_variable;

#endif
