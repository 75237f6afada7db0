/* Analyzes a report as the collector would, and aborts if what is written could steer a terminal.
 */
#ifndef FAULTLINE_TESTS_FUZZ_RENDER_H
#define FAULTLINE_TESTS_FUZZ_RENDER_H

#include "analysis/analysis.h"
#include "render/render.h"

#include <stdlib.h>

static inline void render_every_way(struct report *report, struct analysis_options options)
{
    char *text = NULL;
    size_t size = 0;
    options.untrusted = true;
    struct view_options view = {.source = true, .context = true, .threads = true, .full = true};
    struct analysis *analysis = analysis_create(report, &options, NULL);
    FILE *out = open_memstream(&text, &size);
    if (!analysis || !out || !render_text(analysis, &view, out, NULL) ||
        !render_text(analysis, &(struct view_options){0}, out, NULL) ||
        !render_json(analysis, &view, out, NULL) || !analysis_write_resolved(analysis, out, NULL))
        abort();
    fclose(out);
    for (size_t i = 0; i < size; i++) {
        if (((uint8_t)text[i] < ' ' && text[i] != '\n' && text[i] != '\t') || text[i] == 0x7f)
            abort();
    }
    free(text);
    analysis_free(analysis);
}

#endif
