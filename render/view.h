/* What the text and the JSON of a report both draw on. */
#ifndef FAULTLINE_RENDER_VIEW_H
#define FAULTLINE_RENDER_VIEW_H

#include "analysis/analysis.h"
#include "analysis/variables/inspect.h"
#include "symbolizer/elf/build_id.h"

/* Inspects a thread, if the view is full and may tell of memory. Accepts a NULL thread. */
bool view_inspect(const struct analysis *analysis, const struct view_options *view,
                  const struct analysis_thread *thread, struct inspection *inspection);

/* "SEGV_MAPERR" and so on, or NULL. */
const char *view_signal_code_name(const struct report *report);

/* Whether a process sent the signal, and the report names it. */
bool view_signal_has_sender(const struct report_signal *signal);

struct build_id view_build_id(const struct report_module *module);

/* "r-xp", as in /proc/PID/maps. */
struct permissions_text {
    char text[5];
};
struct permissions_text view_permissions(const struct report_mapping *mapping);

#endif
