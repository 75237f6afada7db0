/* What to show of a report, and helpers that its text and its JSON share. */
#ifndef FAULTLINE_RENDER_VIEW_H
#define FAULTLINE_RENDER_VIEW_H

#include "analysis/analysis.h"
#include "analysis/variables/inspect.h"
#include "symbolizer/elf/build_id.h"

/* All zero means: the cause and the crashed thread, and nothing read from source files. */
struct view_options {
    bool source;  /* lines of source code around the fault */
    bool context; /* text: annotations, breadcrumbs and so on, which JSON always has */
    bool threads; /* text: every thread, which JSON always has */
    bool full;    /* variables, registers, instructions, modules and the memory map */
    bool colour;
    uint64_t dropped; /* reports that the store's quotas have removed */
};

/* Inspects a thread if the view is full and the report is not frames-only. Accepts a NULL thread.
 */
bool view_inspect(const struct analysis *analysis, const struct view_options *view,
                  const struct analysis_thread *thread, struct inspection *inspection);

bool view_is_related(const struct analysis *analysis, const struct analysis_thread *thread);

/* Whether a stack is the crashed thread's or a related one. These are shown with their source. */
bool view_is_about_crash(const struct analysis *analysis, const struct analysis_thread *thread);

/* "SEGV_MAPERR" and so on, or NULL. */
const char *view_signal_code_name(const struct report *report);

/* Whether a process sent the signal, and the report names it. */
bool view_signal_has_sender(const struct report_signal *signal);

struct build_id view_build_id(const struct report_module *module);

#endif
