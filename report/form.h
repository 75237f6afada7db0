/* The fields and files that a collector received beside a dump. They are stored in the dump's
 * ".form" companion, as the annotations and attachments of a minidump that has nothing else. */
#ifndef FAULTLINE_REPORT_FORM_H
#define FAULTLINE_REPORT_FORM_H

#include "report/report.h"

/* The names under which a form carries the dump, its resolved frames and the user's id. */
#define FORM_DUMP_FIELD "upload_file_minidump"
#define FORM_RESOLVED_FIELD "faultline_resolved"
#define FORM_USER_FIELD "guid"

/* Makes an empty form, to be filled and given to minidump_write(). */
void report_form_init(struct report *form, struct arena *arena);

/* Takes the product and version from the fields that usually hold them, such as "prod" and "ver".
 * One of our own reports takes only a version that it lacks. It then points into the form. */
void report_name_from_form(struct report *report, const struct report *form);

/* Whether a field says no more of one of our own reports than its product, version or id. */
bool report_form_repeats_identity(const struct report *report, struct report_pair field);

/* Adds copies of the form's fields and files to the report. False if memory runs out. */
bool report_merge_form(struct report *report, struct report *form);

#endif
