/* The faults that went to a program's own handlers. One of them may yet turn out to be its end. */
#ifndef FAULTLINE_TRACER_WATCH_FAULTS_H
#define FAULTLINE_TRACER_WATCH_FAULTS_H

#include "report/report.h"
#include "tracer/snapshot/tracee.h"

struct fault {
    pid_t pid, tid;
    struct report_signal signal;
    struct registers registers;
};

/* Each thread has up to two: its latest, and before that one that may have led to it. */
struct faults {
    struct fault *items;
    size_t count;
};

/* The thread must be stopped at the fault. */
void faults_add(struct faults *faults, const struct fault *fault);
void faults_forget_thread(struct faults *faults, pid_t tid);
bool faults_include_process(const struct faults *faults, pid_t pid);

/* Whether the stack of the fault's thread, which must be stopped, holds the fault's signal frame.
 * This is a quick test: a frame whose handler has ended can survive in unused variables. */
bool fault_has_signal_frame(const struct fault *fault);

#endif
