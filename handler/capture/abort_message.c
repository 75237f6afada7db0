/* What glibc printed before it aborted: it keeps a copy for crash reporters. */
#include "handler/capture/abort_message.h"

#include "report/process/facts.h"

/* Only a fully static link can resolve this one. */
extern void *__abort_msg __attribute__((weak, visibility("hidden")));
const void *abort_message_variable = &__abort_msg;

void abort_message_read(struct report *report, struct memory_probe *probe)
{
    process_read_abort_message(report, probe, (uintptr_t)abort_message_variable);
}
