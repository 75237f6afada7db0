/* The lines of source code around a frame's. */
#ifndef FAULTLINE_RENDER_SOURCE_H
#define FAULTLINE_RENDER_SOURCE_H

#include "analysis/analysis.h"

enum { SOURCE_RADIUS_LIMIT = 2, SOURCE_LINE_LIMIT = 200 /* bytes */ };

struct source_excerpt {
    uint32_t first_line;
    size_t count;
    bool is_newer_than_module; /* so these may not be the lines that were compiled */
    char lines[2 * SOURCE_RADIUS_LIMIT + 1][SOURCE_LINE_LIMIT]; /* printable, with tabs expanded */
};

enum source_result {
    SOURCE_MISSING,
    SOURCE_CHANGED, /* since the crash, so its lines would mislead */
    SOURCE_FOUND,
};

/* Finds nothing for the runtime's frames, or for an untrusted report. */
enum source_result source_read(const struct analysis *analysis, const struct analysis_frame *frame,
                               unsigned radius, struct source_excerpt *excerpt);

#endif
