#include "render/text/page.h"

#include "analysis/resolver.h"

#include <inttypes.h>

void page_write_heading(struct page *page, const char *title)
{
    printer_end_line(&page->printer);
    printer_line(&page->printer, STYLE_STRONG, "%s", title);
}

static void write_event(struct page *page)
{
    static const char *const events[REPORT_KIND_COUNT] = {[REPORT_CRASH] = "crashed",
                                                          [REPORT_REQUESTED] = "made a report",
                                                          [REPORT_HANG] = "hung",
                                                          [REPORT_NO_SHUTDOWN] = "is gone"};
    const struct report *report = page->report;
    const char *signal = report_signal_name(report->signal.number);
    printer_write(&page->printer, STYLE_STRONG, "%s%s%s %s",
                  report->product[0] ? report->product : "The program",
                  report->version[0] ? " " : "", report->version, events[report->kind]);
    if (signal)
        printer_write(&page->printer, STYLE_STRONG, ": %s", signal);
    else if (report->signal.number != 0)
        printer_write(&page->printer, STYLE_STRONG, ": signal %d", report->signal.number);
}

static void write_cause(struct page *page)
{
    const struct report_thread *thread = page->report->crashed_thread;
    const struct diagnosis *diagnosis = &page->analysis->diagnosis;
    write_event(page);
    if (thread)
        printer_write(&page->printer, STYLE_STRONG, " in thread %" PRIu32, thread->tid);
    if (thread && thread->name[0])
        printer_write(&page->printer, STYLE_STRONG, " \"%s\"", thread->name);
    printer_put(&page->printer, STYLE_STRONG, ": ");
    printer_line(&page->printer, STYLE_ALARM, "%s", diagnosis->message);
    for (size_t i = 0; i < diagnosis->evidence_count; i++)
        printer_line(&page->printer, STYLE_PLAIN, "  %s", diagnosis->evidence[i]);
}

static bool stack_enters(const struct analysis_thread *thread, const struct report_module *module)
{
    for (size_t i = 0; thread && i < thread->frame_count; i++) {
        if (thread->frames[i].module == module)
            return true;
    }
    return false;
}

static void write_missing_symbols(struct page *page, bool all_threads)
{
    for (size_t i = 0; i < page->report->module_count; i++) {
        const struct report_module *module = &page->report->modules[i];
        const char *problem = page->analysis->resolver->modules[i].problem;
        if (problem && (all_threads || stack_enters(page->analysis->crashed_thread, module)))
            printer_line(&page->printer, STYLE_DIM, "Symbols: %s", problem);
    }
}

static void write_sentences(struct page *page, const char *label, const struct report_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        printer_line(&page->printer, STYLE_DOUBT, "%s: %s", label, list->items[i]);
}

static void write_caveats(struct page *page, bool all_threads)
{
    const struct report *report = page->report;
    write_sentences(page, "Damaged", &report->damage);
    write_sentences(page, "Left out", &report->omissions);
    if (!report->cpu && report->thread_count > 0)
        printer_line(&page->printer, STYLE_DOUBT, "Unknown CPU (%s): its registers cannot be read.",
                     report->cpu_name);
    write_missing_symbols(page, all_threads);
}

static void write_footer(struct page *page, bool all_threads)
{
    if (page->view->dropped > 0)
        printer_line(&page->printer, STYLE_DOUBT,
                     "The store's quotas have dropped %" PRIu64 " reports.", page->view->dropped);
    if (!all_threads && page->report->thread_count > 1)
        printer_line(&page->printer, STYLE_DIM, "See all %zu threads with --threads.",
                     page->report->thread_count);
}

bool analysis_write_text(const struct analysis *analysis, const struct view_options *view,
                         FILE *out, struct faultline_error *error)
{
    struct page page = {{out, view->colour}, analysis, analysis->report, view};
    const struct analysis_thread *crashed = analysis->crashed_thread;
    bool all_threads =
        view->threads || !crashed || (view->context && page.report->kind == REPORT_HANG);
    struct inspection inspection;
    bool inspected = view_inspect(analysis, view, crashed, &inspection);

    write_cause(&page);
    if (crashed && view->context)
        printer_end_line(&page.printer);
    if (crashed)
        page_write_stack(&page, crashed, inspected ? &inspection : NULL);
    if (inspected)
        page_write_machine_state(&page, &inspection);
    if (all_threads)
        page_write_other_threads(&page);
    write_caveats(&page, all_threads);
    if (view->full)
        page_write_address_space(&page);
    if (view->context) {
        page_write_context(&page);
        write_footer(&page, all_threads);
    }
    page.printer.exhausted |= analysis->report->arena->exhausted;
    return printer_finish(&page.printer, error);
}
