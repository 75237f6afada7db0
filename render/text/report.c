#include "render/text/sections.h"

#include "analysis/resolver.h"
#include "render/render.h"

#include <inttypes.h>

static void write_event(struct text_output *output)
{
    static const char *const events[REPORT_KIND_COUNT] = {[REPORT_CRASH] = "crashed",
                                                          [REPORT_REQUESTED] = "made a report",
                                                          [REPORT_HANG] = "hung",
                                                          [REPORT_NO_SHUTDOWN] = "is gone",
                                                          [REPORT_KILLED] = "was killed"};
    const struct report *report = output->report;
    const char *signal = report_signal_name(report->signal.number);
    printer_write(&output->printer, STYLE_BOLD, "%s%s%s %s",
                  report->product[0] ? report->product : "The program",
                  report->version[0] ? " " : "", report->version,
                  report->heap_error.went_on ? "has a heap error" : events[report->kind]);
    if (report->heap_error.went_on)
        return;
    if (signal)
        printer_write(&output->printer, STYLE_BOLD, ": %s", signal);
    else if (report->signal.number != 0)
        printer_write(&output->printer, STYLE_BOLD, ": signal %d", report->signal.number);
}

static void write_cause(struct text_output *output)
{
    const struct report_thread *thread = output->report->crashed_thread;
    const struct diagnosis *diagnosis = &output->analysis->diagnosis;
    write_event(output);
    if (thread)
        printer_write(&output->printer, STYLE_BOLD, " in thread %" PRIu32, thread->tid);
    if (thread && thread->name[0])
        printer_write(&output->printer, STYLE_BOLD, " \"%s\"", thread->name);
    printer_put(&output->printer, STYLE_BOLD, ": ");
    printer_line(&output->printer, STYLE_ERROR, "%s", diagnosis->message);
    for (size_t i = 0; i < diagnosis->evidence_count; i++)
        printer_line(&output->printer, STYLE_PLAIN, "  %s", diagnosis->evidence[i]);
}

static bool stack_has_module(const struct analysis_thread *thread,
                             const struct report_module *module)
{
    for (size_t i = 0; thread && i < thread->frame_count; i++) {
        if (thread->frames[i].module == module)
            return true;
    }
    return false;
}

static bool crash_has_module(const struct analysis *analysis, const struct report_module *module)
{
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (stack_has_module(analysis->related[role], module))
            return true;
    return stack_has_module(analysis->crashed_thread, module);
}

static void write_missing_symbols(struct text_output *output, bool all_threads)
{
    for (size_t i = 0; i < output->report->module_count; i++) {
        const struct report_module *module = &output->report->modules[i];
        const char *problem = output->analysis->resolver->modules[i].problem;
        if (problem && (all_threads || crash_has_module(output->analysis, module)))
            printer_line(&output->printer, STYLE_DIM, "Symbols: %s", problem);
    }
}

static void write_sentences(struct text_output *output, const char *label,
                            const struct report_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        printer_line(&output->printer, STYLE_WARNING, "%s: %s", label, list->items[i]);
}

static void write_warnings(struct text_output *output, bool all_threads)
{
    const struct report *report = output->report;
    write_sentences(output, "Damaged", &report->damage);
    write_sentences(output, "Left out", &report->omissions);
    if (!report->cpu && report->thread_count > 0)
        printer_line(&output->printer, STYLE_WARNING,
                     "Unknown CPU (%s): its registers cannot be read.", report->cpu_name);
    write_missing_symbols(output, all_threads);
}

static void write_footer(struct text_output *output, bool all_threads)
{
    if (output->view->dropped > 0)
        printer_line(&output->printer, STYLE_WARNING,
                     "The store's quotas have dropped %" PRIu64 " reports.", output->view->dropped);
    if (!all_threads && output->report->thread_count > 1)
        printer_line(&output->printer, STYLE_DIM, "See all %zu threads with --threads.",
                     output->report->thread_count);
}

bool render_text(const struct analysis *analysis, const struct view_options *view, FILE *out,
                 struct faultline_error *error)
{
    struct text_output output = {{out, view->colour}, analysis, analysis->report, view};
    const struct analysis_thread *crashed = analysis->crashed_thread;
    bool has_no_fault = output.report->kind == REPORT_HANG || output.report->kind == REPORT_KILLED;
    bool all_threads = view->threads || !crashed || (view->context && has_no_fault);
    struct inspection inspection;
    bool inspected = view_inspect(analysis, view, crashed, &inspection);

    write_cause(&output);
    if (crashed && view->context)
        printer_end_line(&output.printer);
    if (crashed)
        print_stack(&output, crashed, inspected ? &inspection : NULL);
    print_related_stacks(&output);
    if (inspected)
        print_machine_state(&output, &inspection);
    if (all_threads)
        print_other_threads(&output);
    write_warnings(&output, all_threads);
    if (view->full)
        print_address_space(&output);
    if (view->context) {
        print_context(&output);
        write_footer(&output, all_threads);
    }
    output.printer.exhausted |= analysis->report->arena->exhausted;
    return printer_finish(&output.printer, error);
}
