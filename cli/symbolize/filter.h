/* Text in, symbolized text out: the work of `faultline symbolize`. */
#ifndef FAULTLINE_CLI_SYMBOLIZE_FILTER_H
#define FAULTLINE_CLI_SYMBOLIZE_FILTER_H

#include "base/arena.h"
#include "cli/symbolize/pasted.h"
#include "symbolizer/symbols.h"

#include <stdio.h>

/* Start one with the first four members. */
struct filter {
    struct symbols *symbols;
    struct symbols_module *chosen; /* what bare addresses refer to; without it they pass through */
    const char *chosen_path;
    FILE *output;

    size_t line_count;
    size_t first_unread_line; /* that held no address and passed through; 0 if none did */
    bool saw_trace;
    bool saw_stray_address; /* a line of them, when no file was chosen */
};

/* Writes `function` and `file:line` lines and an empty one for each address, and symbolizes the
 * frames of raw traces. Other lines pass through. Fails only if memory ran out. */
bool filter_text(struct filter *filter, struct span lines);

/* The same for all that a descriptor gives. It answers whenever the input pauses, so it can serve
 * another program or `tail -f`. Lines over 1 MiB are taken in pieces. */
bool filter_descriptor(struct filter *filter, int fd, struct faultline_error *error);

#endif
