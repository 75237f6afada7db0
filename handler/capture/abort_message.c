/* What glibc printed before it aborted: it keeps a copy for crash reporters. */
#include "handler/capture/abort_message.h"

#include "base/text.h"

#include <signal.h>
#include <string.h>

enum { MESSAGE_LIMIT = 2048 };

/* Only a fully static link can resolve this one. */
extern void *__abort_msg __attribute__((weak, visibility("hidden")));
const void *abort_message_variable = &__abort_msg;

void abort_message_read(struct report *report, struct memory_probe *probe)
{
    uintptr_t record; /* an unsigned size, and then the text */
    if (report->signal.number != SIGABRT ||
        !memory_read(probe, (uintptr_t)abort_message_variable, &record, sizeof record))
        return;
    char *message = arena_allocate(report->arena, MESSAGE_LIMIT, 1);
    if (!message || !memory_read_string(probe, record + sizeof(unsigned), message, MESSAGE_LIMIT))
        return;
    if (text_ends_with(message, "\n"))
        message[strlen(message) - 1] = '\0';
    report->abort_message = message;
}
