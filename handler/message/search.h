/* Looking through the crashed thread's frames for a message that a library still holds.
 *
 * Memory is read without the C library's functions, which a sanitizer would check against the
 * program's objects. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_MESSAGE_SEARCH_H
#define FAULTLINE_HANDLER_MESSAGE_SEARCH_H

#include "base/memory.h"
#include "report/report.h"

enum { MESSAGE_SIZE = 1024 };

struct message_search {
    const struct report *report;
    struct memory_probe *probe;
    const struct report_thread *thread;
    char text[MESSAGE_SIZE]; /* the result */
};

/* These return 0 for memory that cannot be read, or that is shared and so may be a device's. */
uintptr_t message_search_word(const struct message_search *search, uintptr_t address);
char message_search_byte(const struct message_search *search, uintptr_t address);

/* Copies a string into search->text, cut to fit. Fails if it is empty. */
bool message_search_copy(struct message_search *search, uintptr_t address);

/* The stack memory of a frame, or its lowest 4 KiB. It is empty if the walk did not find it. */
struct range message_search_frame(const struct message_search *search, size_t index);

#endif
