#include "handler/message/fatal_message.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/table.h"
#include "base/text.h"
#include "handler/kernel.h"
#include "handler/message/glib.h"
#include "handler/message/log_line.h"

#include <faultline/faultline.h>

#include <signal.h>
#include <string.h>

/* Some loggers write in one thread and abort in another. A message that is older than this is about
 * an error from which its thread recovered. */
#define OTHER_THREAD_AGE_LIMIT (10 * SECOND)
enum { ONLY_KEY = 1 };

struct set_message {
    uint64_t time;
    pid_t tid;
    char text[MESSAGE_SIZE];
};

RARELY_TOUCHED static TABLE_OF(struct set_message, 1) storage;

void faultline_set_fatal_message(const char *message)
{
    struct set_message set = {clock_read(CLOCK_MONOTONIC), kernel_tid()};
    text_print(set.text, sizeof set.text, "%s", message ? message : "");
    table_set(TABLE_IN(storage), ONLY_KEY, &set, sizeof set);
}

static bool find_set_message(struct message_search *search)
{
    struct set_message set;
    return table_read(TABLE_IN(storage), 0, &set) &&
           (set.tid == kernel_tid() ||
            clock_read(CLOCK_MONOTONIC) - set.time < OTHER_THREAD_AGE_LIMIT) &&
           message_search_copy(search, (uintptr_t)set.text);
}

void fatal_message_read(struct report *report, struct memory_probe *probe)
{
    if (report->abort_message[0] || !report->crashed_thread)
        return;
    int signal = report->signal.number;
    bool is_deliberate = signal == SIGABRT || signal == SIGTRAP || signal == SIGILL;
    struct message_search search = {report, probe, report->crashed_thread};
    if (!(is_deliberate && (glib_find_message(&search) || log_line_find(&search))) &&
        !find_set_message(&search))
        return;
    size_t length = strlen(search.text);
    while (length > 0 && (search.text[length - 1] == '\n' || search.text[length - 1] == ' '))
        length--;
    const char *copy = arena_copy(report->arena, search.text, length);
    if (copy)
        report->abort_message = copy;
}
