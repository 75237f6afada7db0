/* The fatal log line of glog or Abseil. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_MESSAGE_LOG_LINE_H
#define FAULTLINE_HANDLER_MESSAGE_LOG_LINE_H

#include "handler/message/search.h"

/* Gives the line without its time and thread id. Call it in the crashed thread. */
bool log_line_find(struct message_search *search);

#endif
