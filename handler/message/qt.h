/* The message of qFatal() and Q_ASSERT(). */
#ifndef FAULTLINE_HANDLER_MESSAGE_QT_H
#define FAULTLINE_HANDLER_MESSAGE_QT_H

/* If Qt 5 or 6 is loaded, adds a message handler that notes a fatal message and passes every
 * message on. Call it once, at start-up. */
void qt_watch_messages(void);

#endif
