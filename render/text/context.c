#include "render/text/sections.h"

#include "render/times.h"
#include "symbolizer/demangle.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

static void write_label(struct text_output *output, const char *label)
{
    printer_write(&output->printer, STYLE_DIM, "  %-11s ", label);
}

/* Adds ", text" to a line, if there is any text. */
static void write_after_comma(struct text_output *output, const char *text)
{
    if (text[0])
        printer_write(&output->printer, STYLE_PLAIN, ", %s", text);
}

static void write_signal(struct text_output *output)
{
    const struct report_signal *signal = &output->report->signal;
    const char *name = report_signal_name(signal->number),
               *code = view_signal_code_name(output->report);
    bool has_address = signal->code > 0 || (signal->code == 0 && signal->address != 0);
    if (signal->number == 0)
        return;
    write_label(output, "signal");
    printer_write(&output->printer, STYLE_PLAIN, "%d", signal->number);
    write_after_comma(output, name ? name : "");
    write_after_comma(output, code ? code : "");
    if (view_signal_has_sender(signal))
        printer_write(&output->printer, STYLE_PLAIN, ", from pid %" PRIu32, signal->sender_pid);
    else if (has_address && !output->analysis->options.frames_only)
        printer_write(&output->printer, STYLE_PLAIN, ", address 0x%" PRIx64, signal->address);
    printer_end_line(&output->printer);
}

static void write_process(struct text_output *output)
{
    const struct report *report = output->report;
    const struct report_module *executable = report_executable(report);
    write_label(output, "process");
    printer_write(&output->printer, STYLE_PLAIN, "pid %" PRIu32, report->pid);
    write_after_comma(output, executable ? executable->path : "");
    if (report->thread_count > 0)
        printer_write(&output->printer, STYLE_PLAIN, ", %zu thread%s", report->thread_count,
                      report->thread_count == 1 ? "" : "s");
    if (report->descriptor_count > 0)
        printer_write(&output->printer, STYLE_PLAIN, ", %u open descriptors",
                      report->descriptor_count);
    printer_end_line(&output->printer);
}

static void write_system(struct text_output *output)
{
    const struct report *report = output->report;
    write_label(output, "system");
    printer_write(&output->printer, STYLE_PLAIN, "%s%s", report->cpu_name,
                  report->cpu ? "" : " (unknown CPU)");
    if (report->cpu_count > 0)
        printer_write(&output->printer, STYLE_PLAIN, ", %u CPU%s", report->cpu_count,
                      report->cpu_count == 1 ? "" : "s");
    write_after_comma(output, report->cpu_model);
    write_after_comma(output, report->distribution);
    write_after_comma(output, report->kernel);
    printer_end_line(&output->printer);
}

static void write_limits(struct text_output *output)
{
    const struct report_pairs *limits = &output->report->limits;
    if (limits->count == 0)
        return;
    write_label(output, "limits");
    for (size_t i = 0; i < limits->count; i++)
        printer_write(&output->printer, STYLE_PLAIN, "%s%s %s", i > 0 ? ", " : "",
                      limits->items[i].key, limits->items[i].value);
    printer_end_line(&output->printer);
}

static void write_command_line(struct text_output *output)
{
    const struct report_strings *words = &output->report->command_line;
    if (words->count == 0)
        return;
    write_label(output, "command");
    for (size_t i = 0; i < words->count; i++) {
        const char *quote = !words->items[i][0] || strchr(words->items[i], ' ') ? "'" : "";
        printer_write(&output->printer, STYLE_PLAIN, "%s%s%s%s", i > 0 ? " " : "", quote,
                      words->items[i], quote);
    }
    printer_end_line(&output->printer);
}

/* An uncaught exception's diagnosis has quoted it already. */
static void write_exception(struct text_output *output)
{
    const struct report *report = output->report;
    const char *kind = output->analysis->diagnosis.kind;
    if (report->exception_type[0] && strcmp(kind, "uncaught-exception") != 0) {
        write_label(output, "exception");
        printer_line(&output->printer, STYLE_PLAIN, "%s: %s",
                     demangle_type(report->arena, report->exception_type), report->exception_what);
    }
}

static void write_pairs(struct text_output *output, const char *title,
                        const struct report_pairs *pairs)
{
    if (pairs->count > 0)
        printer_heading(&output->printer, title);
    for (size_t i = 0; i < pairs->count; i++)
        printer_line(&output->printer, STYLE_PLAIN, "  %s = %s", pairs->items[i].key,
                     pairs->items[i].value);
}

static void write_breadcrumbs(struct text_output *output)
{
    const struct report *report = output->report;
    if (report->breadcrumb_count > 0)
        printer_heading(&output->printer, "Breadcrumbs, oldest first");
    for (size_t i = 0; i < report->breadcrumb_count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        printer_write(&output->printer, STYLE_DIM, "  %s  ", times_format_date(crumb->time).text);
        printer_line(&output->printer, STYLE_PLAIN, "%s%s%s", crumb->category,
                     crumb->category[0] ? ": " : "", crumb->message);
    }
}

static void write_attachments(struct text_output *output)
{
    const struct report *report = output->report;
    if (report->attachment_count > 0)
        printer_heading(&output->printer, "Attachments (--attachment NAME extracts one)");
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *attachment = &report->attachments[i];
        printer_write(&output->printer, STYLE_PLAIN, "  %s  %zu bytes", attachment->name,
                      attachment->size);
        if (attachment->address != 0)
            printer_write(&output->printer, STYLE_PLAIN, " of memory at 0x%" PRIx64,
                          attachment->address);
        printer_end_line(&output->printer);
    }
}

void print_context(struct text_output *output)
{
    const struct report *report = output->report;
    write_pairs(output, "Annotations", &report->annotations);
    write_breadcrumbs(output);
    write_attachments(output);
    /* Other tools capture all of the environment, secrets included. */
    if (!report->is_foreign || output->view->full)
        write_pairs(output, "Environment", &report->environment);

    printer_end_line(&output->printer);
    printer_line(&output->printer, STYLE_BOLD, "Report %s", report->id);
    if (report->time != 0) {
        write_label(output, "time");
        printer_line(&output->printer, STYLE_PLAIN, "%s", times_format_date(report->time).text);
    }
    write_signal(output);
    write_exception(output);
    write_process(output);
    write_command_line(output);
    write_system(output);
    write_limits(output);
}
