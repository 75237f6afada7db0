/* Making one report of this process, step by step. A crash and a report without one each have their
 * list of steps. All of it is async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CAPTURE_CAPTURE_H
#define FAULTLINE_HANDLER_CAPTURE_CAPTURE_H

#include "base/memory.h"
#include "handler/api/settings.h"
#include "report/minidump/write.h"

enum parking { PARK_NONE, PARK_RUNNING, PARK_ALL };

struct capture {
    const struct settings *settings;
    struct report report;
    struct memory_probe probe;
    struct registers own_registers;
    pid_t subject_tid; /* becomes report.crashed_thread */
    enum parking parking;
    bool is_fatal;

    bool may_print;
    struct thread_slot *slots; /* one for each of report.threads */
    struct minidump_output *output;
    int fd;                    /* of the minidump; -1 until it is committed */
    const char *path, *folder; /* NULL if it is in no store */
    bool in_run_file;
    bool is_out_of_reach; /* the path is right, but a jail or a change of user has closed it */
    struct faultline_error store_error; /* why the chosen store was not used */
    bool dropped;                       /* by the callback */
    struct launch *early_reporter;
    bool printed;
};

struct capture_step {
    const char *name; /* completes "A fault cut short ..." */
    void (*run)(struct capture *capture);
    unsigned milliseconds;
};

void capture_begin(struct capture *capture, const struct settings *settings, struct arena *arena,
                   enum report_kind kind);

/* Runs the steps up to one without a name, or until the report is dropped. */
void capture_run(struct capture *capture, const struct capture_step *steps);

/* Adds to what the report says was left out. */
#define CAPTURE_OMIT(capture, ...)                                                                 \
    report_note(&(capture)->report, &(capture)->report.omissions, __VA_ARGS__)

/* The steps, by the file that holds them. */
void capture_threads(struct capture *capture); /* threads.c */
void capture_modules(struct capture *capture); /* modules.c */
void capture_stacks(struct capture *capture);  /* stacks.c */
void capture_frames(struct capture *capture);
void capture_abort_message(struct capture *capture);    /* abort_message.c */
void capture_exception(struct capture *capture);        /* exception.c */
void capture_code_names(struct capture *capture);       /* code_names.c */
void capture_descriptor_count(struct capture *capture); /* descriptors.c */
void capture_free_descriptors(struct capture *capture);
void capture_context(struct capture *capture);     /* process.c */
void capture_attachments(struct capture *capture); /* attachments.c */
void capture_commit(struct capture *capture);      /* save.c */
void capture_complete(struct capture *capture);
void capture_enforce_quota(struct capture *capture);
void capture_start_quiet_reporter(struct capture *capture); /* handover.c */
void capture_run_reporter(struct capture *capture);
void capture_upload(struct capture *capture);
void capture_print_frames(struct capture *capture); /* plain_trace.c */

#endif
