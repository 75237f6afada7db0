/* The output of `faultline symbolize`. Names and paths come out printable. */
#ifndef FAULTLINE_CLI_SYMBOLIZE_FILTER_PRINT_H
#define FAULTLINE_CLI_SYMBOLIZE_FILTER_PRINT_H

#include "cli/symbolize/pasted.h"
#include "symbolizer/symbols.h"

#include <stdio.h>

void filter_print_address(FILE *output, const struct symbols_query *query);

/* `line` is a frame of a raw trace, with its ending, and the query has an answer. */
void filter_print_frame(FILE *output, struct span line, const struct symbols_query *query);

void filter_print_text(FILE *output, const char *text);

#endif
