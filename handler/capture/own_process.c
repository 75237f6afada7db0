#include "handler/capture/own_process.h"

#include "base/clock.h"
#include "base/file.h"
#include "handler/arch/native.h"
#include "handler/capture/elf_symbols.h"
#include "handler/context/journal.h"
#include "handler/context/unloaded_modules.h"
#include "handler/emulator.h"
#include "handler/threads/task.h"
#include "handler/walk/live_walk.h"
#include "report/process/facts.h"
#include "report/process/perf_map_file.h"
#include "report/process/referenced_memory.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { VARIABLE_LIMIT = 4096, ENVIRONMENT_LIMIT = 65536 };

/* Where glibc's main stack begins; other C libraries lack it. */
extern void *__libc_stack_end __attribute__((weak));

struct process_layout own_process_layout(const char *executable)
{
    uint64_t top = &__libc_stack_end ? (uintptr_t)__libc_stack_end : getauxval(AT_RANDOM);
    return (struct process_layout){executable, getauxval(AT_PHDR), getauxval(AT_SYSINFO_EHDR), top};
}

void own_process_wipe_startup_traces(void)
{
    char used_stack[16 * KIB];
    memset(used_stack, 0, sizeof used_stack);
    __asm__ volatile("" : : "r"(used_stack) : "memory");
    native_clear_vector_registers();
}

void own_process_begin_report(struct report *report, const struct settings *settings,
                              struct arena *arena, enum report_kind kind)
{
    report_init(report, arena);
    report_generate_id(report);
    report->kind = kind;
    report->time = clock_read(CLOCK_REALTIME);
    report->pid = (uint32_t)getpid();
    report->cpu = native_cpu;
    report->cpu_name = native_cpu->name;
    machine_put(&settings->machine, report);
    report->product = settings->product;
    report->version = settings->version;
    report->destination = settings->destination;
    report->destination_hash = settings->destination_hash;
    report->consent =
        settings->flags & FAULTLINE_REQUIRE_CONSENT ? CONSENT_PENDING : CONSENT_NOT_REQUIRED;
    report->privacy =
        settings->flags & FAULTLINE_FRAMES_ONLY ? PRIVACY_FRAMES_ONLY : PRIVACY_STANDARD;
}

/* /proc/self/maps is empty once the main thread has exited, and qemu 10 crashes if it is opened
 * then. A thread's own file would show the emulator's memory. */
static void read_maps(struct report *report)
{
    if (emulator_is_present && task_main_is_ending())
        return;
    if (!process_read_maps(report, "/proc/self/maps") && !emulator_is_present)
        process_read_maps(report, "/proc/thread-self/maps");
}

void own_process_list_modules(struct report *report, struct memory_probe *probe,
                              const struct settings *settings)
{
    read_maps(report);
    process_find_modules(report, probe, &settings->layout);
    unloaded_modules_read(report);
}

void own_process_walk_stacks(struct report *report, struct memory_probe *probe)
{
    live_walk_threads(report, clock_read(CLOCK_MONOTONIC) + emulator_stretch(SECOND));
    if (report->crashed_thread)
        elf_symbols_name_frames(report, probe, &report->crashed_thread->stack, true);
}

void own_process_select_referenced(struct report *report, struct memory_probe *probe,
                                   const struct settings *settings)
{
    if (settings->flags & FAULTLINE_REFERENCED_MEMORY)
        referenced_memory_select(report, probe, "/proc/thread-self");
}

static const char *keep(struct report *report, const char *text, size_t length)
{
    const char *copy = arena_copy(report->arena, text, length);
    return copy ? copy : "";
}

static void describe_variable(struct report *report, struct memory_probe *probe, const char *name)
{
    char variable[VARIABLE_LIMIT];
    size_t length = strlen(name);
    uintptr_t entry;
    for (size_t i = 0; i < ENVIRONMENT_LIMIT && length + 2 < sizeof variable; i++) {
        if (!memory_read(probe, (uintptr_t)(environ + i), &entry, sizeof entry) ||
            !memory_read_string(probe, entry, variable, length + 2))
            return;
        if (strncmp(variable, name, length) == 0 && variable[length] == '=' &&
            memory_read_string(probe, entry + length + 1, variable, sizeof variable)) {
            report_add_pair(report, &report->environment, name,
                            keep(report, variable, strlen(variable)));
            return;
        }
    }
}

static void describe_invocation(struct report *report, struct memory_probe *probe,
                                const struct settings *settings)
{
    for (const char *const *name = settings->reported_variables; *name; name++)
        describe_variable(report, probe, *name);
    if (settings->flags & FAULTLINE_COMMAND_LINE) {
        size_t size = 0;
        char *text = file_read_whole(report->arena, "/proc/thread-self/cmdline", 256 * KIB, &size);
        report_set_command_line(report, text, size);
    }
}

void own_process_read_context(struct report *report, struct memory_probe *probe,
                              const struct settings *settings)
{
    if (journal_is_used())
        journal_read(journal_of_process(), BREADCRUMB_LANES, journal_boot_time(), report);
    process_read_limits(report, 0);
    describe_invocation(report, probe, settings);
    perf_map_file_read(report, "/proc/self", "", geteuid());
}
