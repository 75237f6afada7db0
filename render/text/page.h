/* What the parts of a report's text share. */
#ifndef FAULTLINE_RENDER_TEXT_PAGE_H
#define FAULTLINE_RENDER_TEXT_PAGE_H

#include "render/printer.h"
#include "render/view.h"

struct page {
    struct printer printer;
    const struct analysis *analysis;
    const struct report *report;
    const struct view_options *view;
};

/* A blank line, and a title. */
void page_write_heading(struct page *page, const char *title);

/* `inspection` adds variables, and may be NULL. */
void page_write_stack(struct page *page, const struct analysis_thread *thread,
                      const struct inspection *inspection);

/* Every thread but the crashed one, with identical stacks shown once. */
void page_write_other_threads(struct page *page);

/* The process, the system, and what the application added. */
void page_write_context(struct page *page);

/* What --full adds after the stacks. */
void page_write_machine_state(struct page *page, const struct inspection *inspection);
void page_write_address_space(struct page *page);

#endif
