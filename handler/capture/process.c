/* The context of a report: the process's limits, and what the application has said. */
#include "base/file.h"
#include "handler/capture/capture.h"
#include "handler/context/journal.h"
#include "handler/context/perf_map_file.h"
#include "handler/context/unloaded_modules.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { VARIABLE_LIMIT = 4096, ENVIRONMENT_LIMIT = 65536 };

static const char *keep(struct report *report, const char *text, size_t length)
{
    const char *copy = arena_copy(report->arena, text, length);
    return copy ? copy : "";
}

static void describe_limits(struct report *report)
{
    static const struct {
        uint8_t resource; /* converts to the type that each C library has for it */
        char name[8];
    } resources[] = {{RLIMIT_STACK, "stack"},   {RLIMIT_AS, "as"},       {RLIMIT_DATA, "data"},
                     {RLIMIT_NOFILE, "nofile"}, {RLIMIT_NPROC, "nproc"}, {RLIMIT_FSIZE, "fsize"},
                     {RLIMIT_CPU, "cpu"},       {RLIMIT_CORE, "core"}};
    for (size_t i = 0; i < COUNT(resources); i++) {
        struct rlimit limit;
        char value[24];
        if (getrlimit(resources[i].resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
            text_print(value, sizeof value, "%llu", (unsigned long long)limit.rlim_cur))
            report_add_pair(report, &report->limits, resources[i].name,
                            keep(report, value, strlen(value)));
    }
}

static void describe_variable(struct capture *capture, const char *name)
{
    struct report *report = &capture->report;
    char variable[VARIABLE_LIMIT];
    size_t length = strlen(name);
    uintptr_t entry;
    for (size_t i = 0; i < ENVIRONMENT_LIMIT && length + 2 < sizeof variable; i++) {
        if (!memory_read(&capture->probe, (uintptr_t)(environ + i), &entry, sizeof entry) ||
            !memory_read_string(&capture->probe, entry, variable, length + 2))
            return;
        if (strncmp(variable, name, length) == 0 && variable[length] == '=' &&
            memory_read_string(&capture->probe, entry + length + 1, variable, sizeof variable)) {
            report_add_pair(report, &report->environment, name,
                            keep(report, variable, strlen(variable)));
            return;
        }
    }
}

static void describe_invocation(struct capture *capture)
{
    struct report *report = &capture->report;
    for (const char *const *name = capture->settings->reported_variables; *name; name++)
        describe_variable(capture, *name);
    if (capture->settings->flags & FAULTLINE_COMMAND_LINE) {
        size_t size = 0;
        char *text = file_read_whole(report->arena, "/proc/thread-self/cmdline", 256 * KIB, &size);
        report_set_command_line(report, text, size);
    }
}

void capture_context(struct capture *capture)
{
    struct report *report = &capture->report;
    if (journal_is_used())
        journal_read(journal_of_process(), journal_boot_time(), report);
    describe_limits(report);
    describe_invocation(capture);
    unloaded_modules_read(report);
    perf_map_file_read(report);
}
