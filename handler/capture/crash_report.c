#include "handler/capture/crash_report.h"

#include "base/clock.h"
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/capture/abort_message.h"
#include "handler/capture/descriptors.h"
#include "handler/capture/dump.h"
#include "handler/capture/exception.h"
#include "handler/capture/own_process.h"
#include "handler/capture/plain_trace.h"
#include "handler/context/attachments.h"
#include "handler/context/beacon.h"
#include "handler/context/code_names.h"
#include "handler/context/heap_guard.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/launch/upload.h"
#include "handler/message/fatal_message.h"
#include "handler/signals/guard.h"
#include "handler/threads/threads.h"

#include <string.h>

struct crash {
    const struct settings *settings;
    const ucontext_t *context;
    bool is_fatal;

    struct report report;
    struct memory_probe probe;
    struct dump dump;
    bool may_print, is_walked, is_dropped, is_printed;
};

static void prepare(struct crash *crash)
{
    /* Now, because one of our own files is about to take the number of a closed stderr. */
    crash->may_print = !(crash->settings->flags & FAULTLINE_QUIET) &&
                       stderr_is_safe(&crash->settings->startup_stderr);
}

static void count_descriptors(struct crash *crash)
{
    descriptors_count(&crash->report);
}

static void free_descriptors(struct crash *crash)
{
    if (crash->is_fatal)
        descriptors_make_room(&crash->report);
}

/* Parking interrupts system calls, but the callback is promised that no other thread runs. */
static void stop_threads(struct crash *crash)
{
    bool parks = !report_process_goes_on(&crash->report) || crash->settings->callback;
    struct thread_request request = {parks ? PARK_ALL : PARK_NONE, kernel_tid()};
    native_read_context(crash->context, &request.own_registers);
    threads_capture(&crash->report, &request);
}

static void list_modules(struct crash *crash)
{
    own_process_list_modules(&crash->report, &crash->probe, crash->settings);
}

static void read_code_names(struct crash *crash)
{
    code_names_read(&crash->report);
}

static void walk(struct crash *crash)
{
    if (crash->is_walked)
        return;
    crash->is_walked = true;
    own_process_walk_stacks(&crash->report, &crash->probe);
}

/* A fiber's stack may lie amid the heap, and only its frames tell where it ends. */
static void walk_if_on_fiber(struct crash *crash)
{
    const struct report *report = &crash->report;
    for (size_t i = 0; i < report->thread_count && !crash->is_walked; i++) {
        const struct report_thread *thread = &report->threads[i];
        if (report_thread_sp(report, thread) &&
            !process_own_stack(report, &crash->probe, &crash->settings->layout, thread).end)
            walk(crash);
    }
}

static void select_memory(struct crash *crash)
{
    process_select_memory(&crash->report, &crash->probe, &crash->settings->layout);
}

static void select_referenced(struct crash *crash)
{
    own_process_select_referenced(&crash->report, &crash->probe, crash->settings);
}

static void commit(struct crash *crash)
{
    dump_commit(&crash->dump, crash->is_fatal);
    if (crash->dump.path || crash->settings->callback) /* which may want the report dropped */
        beacon_note_report(crash->report.pid, crash->is_fatal);
}

static void run_callback(struct crash *crash)
{
    const struct settings *settings = crash->settings;
    const struct report *report = &crash->report;
    struct faultline_crash facts = {report->signal.number, report->signal.code,
                                    report->signal.address, report->id};
    if (!settings->callback)
        return;
    crash->is_dropped = !settings->callback(&facts, settings->callback_data);
    if (crash->is_dropped)
        dump_discard(&crash->dump);
}

static void read_context(struct crash *crash)
{
    own_process_read_context(&crash->report, &crash->probe, crash->settings);
}

static void complete(struct crash *crash)
{
    dump_complete(&crash->dump);
}

static void enforce_quota(struct crash *crash)
{
    dump_enforce_quota(&crash->dump);
}

static struct helper_job describe_helper_job(const struct crash *crash)
{
    return (struct helper_job){crash->settings,  &crash->report,  crash->dump.fd,
                               crash->dump.path, crash->is_fatal, crash->may_print};
}

static void run_reporter(struct crash *crash)
{
    crash->may_print = crash->may_print && stderr_is_ready();
    struct helper_job job = describe_helper_job(crash);
    crash->is_printed = helper_run_reporter(&job);
}

static void print(struct crash *crash)
{
    const struct dump *dump = &crash->dump;
    const char *destination = crash->settings->destination;
    if (!crash->may_print)
        return;
    if (!crash->is_printed)
        plain_trace_print(&crash->report, &crash->probe);
    if (!crash->is_printed && dump->path)
        stderr_print_line("Saved as %s", dump->path);
    if (destination[0] && !strstr(destination, "://"))
        stderr_print_line("faultline: nothing is uploaded: the URL lacks https:// or http://");
    if (!dump->path)
        stderr_print_line("faultline: the report was not saved: %s", dump->error.message);
    else if (dump->error.status != FAULTLINE_OK)
        stderr_print_line("faultline: %s; the report is in %s", dump->error.message, dump->path);
}

static void start_upload(struct crash *crash)
{
    struct helper_job job = describe_helper_job(crash);
    if (!crash->dump.is_out_of_reach)
        upload_start(&job, crash->dump.folder.path);
}

/* A step that faults or passes its deadline is abandoned, and the report says so. */
static const struct step {
    const char *name; /* completes "A fault cut short ..." */
    unsigned milliseconds;
    /* One of the two is set. */
    void (*run)(struct crash *crash);
    void (*read)(struct report *report, struct memory_probe *probe);
} steps[] = {
    {"preparing", 500, prepare},
    {"counting the descriptors", 250, count_descriptors},
    {"freeing descriptors", 500, free_descriptors},
    {"stopping the threads", 5000, stop_threads},
    {"listing the modules", 5000, list_modules},
    {"reading the names of generated code", 100, read_code_names},
    {"walking the stacks", 1500, walk_if_on_fiber},
    {"finding the stacks", 1000, select_memory},
    {"finding the referenced memory", 1000, select_referenced},
    {"reading the abort message", 100, .read = abort_message_read},
    {"saving the minidump", 10000, commit},
    /* From here on, whatever goes wrong leaves a valid report. */
    {"walking the stacks", 1500, walk},
    {"reading the C++ exception", 250, .read = exception_read},
    {"reading the fatal message", 250, .read = fatal_message_read},
    {"the application's callback", 500, run_callback},
    {"collecting the context", 1000, read_context},
    {"asking the heap guard", 500, .read = heap_guard_read},
    {"reading the attachments", 1000, .read = attachments_read},
    {"completing the minidump", 10000, complete},
    {"making room in the store", 1000, enforce_quota},
    {"the reporter", 2500, run_reporter},
    {"printing the frames", 500, print},
    {"the upload", ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS + 1000, start_upload},
};

struct running_step {
    const struct step *step;
    struct crash *crash;
};

static void run_step(void *argument)
{
    const struct running_step *running = argument;
    if (running->step->run)
        running->step->run(running->crash);
    else
        running->step->read(&running->crash->report, &running->crash->probe);
}

void crash_report_write(const struct settings *settings, const struct report_signal *signal,
                        const ucontext_t *context, bool is_fatal, struct arena *arena)
{
    struct crash crash = {settings, context, is_fatal};
    own_process_begin_report(&crash.report, settings, arena, REPORT_CRASH);
    crash.report.signal = *signal;
    crash.report.heap_error = heap_guard_pending_error();
    crash.probe.others_run = report_process_goes_on(&crash.report);
    dump_begin(&crash.dump, settings, &crash.report);
    for (const struct step *step = steps; step < steps + COUNT(steps) && !crash.is_dropped;
         step++) {
        enum guard_outcome outcome = guard_run(run_step, &(struct running_step){step, &crash},
                                               emulator_stretch(step->milliseconds * MILLISECOND));
        if (outcome != GUARD_DONE)
            REPORT_OMIT(&crash.report, "%s cut short %s.",
                        outcome == GUARD_FAULTED ? "A fault" : "The deadline", step->name);
    }
    dump_end(&crash.dump);
}
