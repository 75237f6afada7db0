/* The text of /proc/PID/maps, which minidumps carry too. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_MAPS_H
#define FAULTLINE_REPORT_MAPS_H

#include "base/text.h"
#include "report/report.h"

/* Fills report->mappings from `size` bytes and a terminator. The text is cut up in place, and the
 * paths point into it. Returns the number of lines left out: malformed, or past the limit. */
size_t maps_parse(struct report *report, char *text, size_t size);

/* Removes the " (deleted)" that the kernel adds to a path, and returns whether it was there. */
bool maps_cut_deleted_mark(char *path);

/* "r-xp" and the like. */
struct permissions_text {
    char text[5];
};
struct permissions_text maps_format_permissions(const struct report_mapping *mapping);

void maps_format_line(struct text *line, const struct report_mapping *mapping);

#endif
