#include "render/text/page.h"

#include "render/times.h"
#include "symbolizer/demangle.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

static void write_label(struct page *page, const char *label)
{
    printer_write(&page->printer, STYLE_DIM, "  %-11s ", label);
}

/* Adds ", text" to a line, if there is any text. */
static void write_clause(struct page *page, const char *text)
{
    if (text[0])
        printer_write(&page->printer, STYLE_PLAIN, ", %s", text);
}

static void write_signal(struct page *page)
{
    const struct report_signal *signal = &page->report->signal;
    const char *name = report_signal_name(signal->number),
               *code = view_signal_code_name(page->report);
    bool has_address = signal->code > 0 || (signal->code == 0 && signal->address != 0);
    if (signal->number == 0)
        return;
    write_label(page, "signal");
    printer_write(&page->printer, STYLE_PLAIN, "%d", signal->number);
    write_clause(page, name ? name : "");
    write_clause(page, code ? code : "");
    if (view_signal_has_sender(signal))
        printer_write(&page->printer, STYLE_PLAIN, ", from pid %" PRIu32, signal->sender_pid);
    else if (has_address && !page->analysis->options.frames_only)
        printer_write(&page->printer, STYLE_PLAIN, ", address 0x%" PRIx64, signal->address);
    printer_end_line(&page->printer);
}

static void write_process(struct page *page)
{
    const struct report *report = page->report;
    const struct report_module *executable = report_executable(report);
    write_label(page, "process");
    printer_write(&page->printer, STYLE_PLAIN, "pid %" PRIu32, report->pid);
    write_clause(page, executable ? executable->path : "");
    if (report->thread_count > 0)
        printer_write(&page->printer, STYLE_PLAIN, ", %zu thread%s", report->thread_count,
                      report->thread_count == 1 ? "" : "s");
    if (report->descriptor_count > 0)
        printer_write(&page->printer, STYLE_PLAIN, ", %u open descriptors",
                      report->descriptor_count);
    printer_end_line(&page->printer);
}

static void write_system(struct page *page)
{
    const struct report *report = page->report;
    write_label(page, "system");
    printer_write(&page->printer, STYLE_PLAIN, "%s%s", report->cpu_name,
                  report->cpu ? "" : " (unknown CPU)");
    if (report->cpu_count > 0)
        printer_write(&page->printer, STYLE_PLAIN, ", %u CPU%s", report->cpu_count,
                      report->cpu_count == 1 ? "" : "s");
    write_clause(page, report->cpu_model);
    write_clause(page, report->distribution);
    write_clause(page, report->kernel);
    printer_end_line(&page->printer);
}

static void write_limits(struct page *page)
{
    const struct report_pairs *limits = &page->report->limits;
    if (limits->count == 0)
        return;
    write_label(page, "limits");
    for (size_t i = 0; i < limits->count; i++)
        printer_write(&page->printer, STYLE_PLAIN, "%s%s %s", i > 0 ? ", " : "",
                      limits->items[i].key, limits->items[i].value);
    printer_end_line(&page->printer);
}

static void write_command_line(struct page *page)
{
    const struct report_strings *words = &page->report->command_line;
    if (words->count == 0)
        return;
    write_label(page, "command");
    for (size_t i = 0; i < words->count; i++) {
        const char *quote = !words->items[i][0] || strchr(words->items[i], ' ') ? "'" : "";
        printer_write(&page->printer, STYLE_PLAIN, "%s%s%s%s", i > 0 ? " " : "", quote,
                      words->items[i], quote);
    }
    printer_end_line(&page->printer);
}

/* An abort's diagnosis has quoted these already. */
static void write_last_words(struct page *page)
{
    const struct report *report = page->report;
    const char *kind = page->analysis->diagnosis.kind;
    if (report->exception_type[0] && strcmp(kind, "uncaught-exception") != 0) {
        write_label(page, "exception");
        printer_line(&page->printer, STYLE_PLAIN, "%s: %s",
                     demangle_type(report->arena, report->exception_type), report->exception_what);
    }
    if (report->abort_message[0] && report->signal.number != SIGABRT) {
        write_label(page, "message");
        printer_line(&page->printer, STYLE_PLAIN, "%s", report->abort_message);
    }
}

static void write_pairs(struct page *page, const char *title, const struct report_pairs *pairs)
{
    if (pairs->count > 0)
        page_write_heading(page, title);
    for (size_t i = 0; i < pairs->count; i++)
        printer_line(&page->printer, STYLE_PLAIN, "  %s = %s", pairs->items[i].key,
                     pairs->items[i].value);
}

static void write_breadcrumbs(struct page *page)
{
    const struct report *report = page->report;
    if (report->breadcrumb_count > 0)
        page_write_heading(page, "Breadcrumbs, oldest first");
    for (size_t i = 0; i < report->breadcrumb_count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        printer_write(&page->printer, STYLE_DIM, "  %s  ", times_format_date(crumb->time).text);
        printer_line(&page->printer, STYLE_PLAIN, "%s%s%s", crumb->category,
                     crumb->category[0] ? ": " : "", crumb->message);
    }
}

static void write_attachments(struct page *page)
{
    const struct report *report = page->report;
    if (report->attachment_count > 0)
        page_write_heading(page, "Attachments (--attachment NAME extracts one)");
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *attachment = &report->attachments[i];
        printer_write(&page->printer, STYLE_PLAIN, "  %s  %zu bytes", attachment->name,
                      attachment->size);
        if (attachment->address != 0)
            printer_write(&page->printer, STYLE_PLAIN, " of memory at 0x%" PRIx64,
                          attachment->address);
        printer_end_line(&page->printer);
    }
}

void page_write_context(struct page *page)
{
    const struct report *report = page->report;
    write_pairs(page, "Annotations", &report->annotations);
    write_breadcrumbs(page);
    write_attachments(page);
    /* Other tools capture all of the environment, secrets included. */
    if (!report->is_foreign || page->view->full)
        write_pairs(page, "Environment", &report->environment);

    printer_end_line(&page->printer);
    printer_line(&page->printer, STYLE_STRONG, "Report %s", report->id);
    if (report->time != 0) {
        write_label(page, "time");
        printer_line(&page->printer, STYLE_PLAIN, "%s", times_format_date(report->time).text);
    }
    write_signal(page);
    write_last_words(page);
    write_process(page);
    write_command_line(page);
    write_system(page);
    write_limits(page);
}
