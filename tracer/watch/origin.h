/* Finding the fault for which a program's own handler has ended it. */
#ifndef FAULTLINE_TRACER_WATCH_ORIGIN_H
#define FAULTLINE_TRACER_WATCH_ORIGIN_H

#include "tracer/snapshot/snapshot.h"
#include "tracer/watch/faults.h"

/* A fault whose thread took part in ending the process. */
struct suspect {
    struct fault fault;
    struct report_thread *thread;
    bool seems_unhandled; /* its signal is still blocked, and its signal frame is on the stack */
};

struct origin {
    struct suspect *suspects; /* outermost first */
    size_t count;
    bool is_go;
};

/* Notes what only the tracer can read, and copies the suspects' stacks. The report must have its
 * threads, its signal and its crashed thread, which is the one that ended the process. */
struct origin origin_prepare(struct snapshot *snapshot, const struct faults *faults);

/* Once the stacks are walked: if the process was still dealing with a fault, makes that the
 * report's crash, and returns true. Its thread must then be walked again. */
bool origin_rewind(struct snapshot *snapshot, const struct origin *origin);

#endif
