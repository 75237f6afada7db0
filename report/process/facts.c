#include "report/process/facts.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>
#include <sys/resource.h>

enum { MESSAGE_LIMIT = 2048 };

struct report_signal process_describe_signal(const siginfo_t *info)
{
    struct report_signal signal = {.number = info->si_signo, .code = info->si_code};
    if (info->si_code <= 0) {
        signal.sender_pid = (uint32_t)info->si_pid;
        signal.sender_uid = info->si_uid;
        return signal;
    }
    signal.address = (uintptr_t)info->si_addr;
    if (info->si_signo == SIGSYS) {
        signal.syscall = (uint32_t)info->si_syscall;
        signal.syscall_arch = info->si_arch;
    }
    return signal;
}

void process_read_limits(struct report *report, pid_t pid)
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
        if (prlimit(pid, resources[i].resource, NULL, &limit) == 0 &&
            limit.rlim_cur != RLIM_INFINITY &&
            text_print(value, sizeof value, "%llu", (unsigned long long)limit.rlim_cur))
            report_add_pair(report, &report->limits, resources[i].name,
                            arena_copy(report->arena, value, strlen(value)));
    }
}

void process_read_abort_message(struct report *report, struct memory_probe *probe,
                                uint64_t variable)
{
    uintptr_t record; /* an unsigned size, and then the text */
    if (report->signal.number != SIGABRT || !memory_read(probe, variable, &record, sizeof record))
        return;
    char *message = arena_allocate(report->arena, MESSAGE_LIMIT, 1);
    if (!message || !memory_read_string(probe, record + sizeof(unsigned), message, MESSAGE_LIMIT))
        return;
    if (text_ends_with(message, "\n"))
        message[strlen(message) - 1] = '\0';
    report->abort_message = message;
}
