#include "handler/capture/capture.h"

#include "handler/arch/native.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/signals/guard.h"

void capture_begin(struct capture *capture, const struct settings *settings, struct arena *arena,
                   enum report_kind kind)
{
    *capture = (struct capture){
        .settings = settings,
        .probe.others_run = kind != REPORT_CRASH,
        .subject_tid = kernel_tid(),
        .parking = PARK_ALL,
        .output = ARENA_ARRAY(arena, struct minidump_output, 1),
        .fd = -1,
    };
    struct report *report = &capture->report;
    report_init(report, arena);
    report_generate_id(report);
    report->kind = kind;
    report->time = clock_read(CLOCK_REALTIME);
    report->pid = (uint32_t)getpid();
    report->cpu = native_cpu;
    report->cpu_name = native_cpu->name;
    report->kernel = settings->machine.kernel;
    report->distribution = settings->machine.distribution;
    report->cpu_model = settings->machine.cpu_model;
    report->cpu_count = settings->machine.cpu_count;
    report->product = settings->product;
    report->version = settings->version;
    report->destination = settings->destination;
    report->destination_hash = settings->destination_hash;
    report->consent =
        settings->flags & FAULTLINE_REQUIRE_CONSENT ? CONSENT_PENDING : CONSENT_NOT_REQUIRED;
    report->privacy =
        settings->flags & FAULTLINE_FRAMES_ONLY ? PRIVACY_FRAMES_ONLY : PRIVACY_STANDARD;
}

struct running_step {
    const struct capture_step *step;
    struct capture *capture;
};

static void run_step(void *argument)
{
    const struct running_step *running = argument;
    running->step->run(running->capture);
}

void capture_run(struct capture *capture, const struct capture_step *steps)
{
    for (const struct capture_step *step = steps; step->name && !capture->dropped; step++) {
        enum guard_outcome outcome = guard_run(run_step, &(struct running_step){step, capture},
                                               emulator_stretch(step->milliseconds * MILLISECOND));
        if (outcome != GUARD_DONE)
            CAPTURE_OMIT(capture, "%s cut short %s.",
                         outcome == GUARD_FAULTED ? "A fault" : "The deadline", step->name);
    }
    if (capture->fd >= 0 && !capture->in_run_file)
        close(capture->fd);
}
