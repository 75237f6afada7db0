/* The work of faultline-analyze, the process in which the collector looks into reports. */
#ifndef FAULTLINE_COLLECTOR_ANALYZER_CHILD_H
#define FAULTLINE_COLLECTOR_ANALYZER_CHILD_H

#include "analysis/analysis.h"

/* Holds this process to `memory` bytes of data, and ties its life to its parent's. */
bool analyze_confine(uint64_t memory, struct faultline_error *error);

/* Writes to standard output, which must be a file. The process dies by SIGALRM if that takes more
 * than `seconds`. No file that the report names is opened, whatever the options say.
 *
 *   summary          the line of JSON that summary.h describes
 *   report.json      as `faultline show --json`
 *   report.txt       as `faultline show --threads`
 *   report.zip       as `faultline pack`
 *   attachments/N    the bytes of an attachment, counted from 0
 *
 * These two take a debug file in place of a report, and fail if it is damaged:
 *
 *   identify         JSON with its build_id, the parts that it has, and is_shared for a dwz file
 *   index            JSON with the `problem`, or null if it has written the index beside the file
 */
bool analyze_file(const char *path, const char *format, const struct analysis_options *options,
                  unsigned seconds, struct faultline_error *error);

#endif
