#include "report/detach.h"

#include "base/macros.h"

#define SMALLEST_TOTAL_TO_DETACH (16 * KIB)

bool report_should_detach(const struct report *report)
{
    size_t total = 0;
    for (size_t i = 0; i < report->attachment_count; i++)
        total += report->attachments[i].size;
    return total >= SMALLEST_TOTAL_TO_DETACH && !report->is_foreign &&
           report->detached_attachment_count == 0;
}

struct report report_detach(const struct report *report)
{
    struct report copy = *report;
    copy.detached_attachments = report->attachments;
    copy.detached_attachment_count = report->attachment_count;
    copy.attachment_count = 0;
    return copy;
}

bool report_attach(struct report *report, struct report_attachment file)
{
    if (report->detached_attachment_count > 0 && report->detached_attachments->size == file.size) {
        file.name = report->detached_attachments->name;
        file.address = report->detached_attachments->address;
        report->detached_attachments++;
        report->detached_attachment_count--;
    }
    struct report_attachment *added =
        ARENA_APPEND(report->arena, report->attachments, report->attachment_count);
    if (added)
        *added = file;
    return added != NULL;
}
