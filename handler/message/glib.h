/* The message of g_assert(), g_error() or another fatal g_log(). Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_MESSAGE_GLIB_H
#define FAULTLINE_HANDLER_MESSAGE_GLIB_H

#include "handler/message/search.h"

/* Fails unless the crashed thread is within one of GLib's fatal functions. */
bool glib_find_message(struct message_search *search);

#endif
