/* The sections of a report's text, which render_text() puts in order. */
#ifndef FAULTLINE_RENDER_TEXT_SECTIONS_H
#define FAULTLINE_RENDER_TEXT_SECTIONS_H

#include "render/printer.h"
#include "render/view.h"

struct text_output {
    struct printer printer;
    const struct analysis *analysis;
    const struct report *report;
    const struct view_options *view;
};

/* `inspection` adds variables, and may be NULL. */
void print_stack(struct text_output *output, const struct analysis_thread *thread,
                 const struct inspection *inspection);

/* The latest event comes first. */
void print_related_stacks(struct text_output *output);

/* Every thread but the crashed one, with identical stacks shown once. */
void print_other_threads(struct text_output *output);

/* The process, the system, and what the application added. */
void print_context(struct text_output *output);

/* What --full adds after the stacks. */
void print_machine_state(struct text_output *output, const struct inspection *inspection);
void print_address_space(struct text_output *output);

#endif
