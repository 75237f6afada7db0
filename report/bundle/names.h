/* Text from a crash, made fit for the places where an upload puts it. */
#ifndef FAULTLINE_REPORT_BUNDLE_NAMES_H
#define FAULTLINE_REPORT_BUNDLE_NAMES_H

#include "base/macros.h"
#include "report/report.h"

enum { NAME_SIZE = 128 };

/* Only so many of a report's attachments are also sent as files. The minidump holds them all. */
enum { NAMED_ATTACHMENT_LIMIT = 128 };

/* A name for a file, a form's field or a zip's entry: valid UTF-8, not empty, with no control
 * character, quote, separator or leading dot, and cut to fit. */
void name_make_safe(char name[NAME_SIZE], const char *raw);

static inline size_t named_attachment_count(const struct report *report)
{
    return MIN(report->attachment_count, NAMED_ATTACHMENT_LIMIT);
}

/* Such a name for an attachment, which no earlier one of the report has in any letter case. */
void name_attachment(char name[NAME_SIZE], const struct report *report, size_t index);

/* The text with each invalid byte replaced by U+FFFD, or NULL if memory runs out. */
const char *name_valid_utf8(struct arena *arena, const char *raw);

#endif
